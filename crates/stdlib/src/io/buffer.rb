# A block of bytes of a set size. It is loaded when first named.
class IO::Buffer
  include Comparable

  PAGE_SIZE = Primitive.sys_page_size
  DEFAULT_SIZE = 16 * PAGE_SIZE
  EXTERNAL = 1
  INTERNAL = 2
  MAPPED = 4
  SHARED = 8
  LOCKED = 32
  PRIVATE = 64
  READONLY = 128
  LITTLE_ENDIAN = 4
  BIG_ENDIAN = 8
  HOST_ENDIAN = [1].pack("S") == [1].pack("S<") ? LITTLE_ENDIAN : BIG_ENDIAN
  NETWORK_ENDIAN = BIG_ENDIAN

  LockedError = Class.new(RuntimeError)
  AllocationError = Class.new(RuntimeError)
  AccessError = Class.new(RuntimeError)
  InvalidatedError = Class.new(RuntimeError)
  MaskError = Class.new(ArgumentError)

  class << self
    def for(string, &block)
      string = Primitive.to_str(string)
      flags = EXTERNAL | (block_given? && !string.frozen? ? 0 : READONLY)
      buffer = Primitive.buffer_attach(allocate, block_given? ? string : string.dup, 0, string.bytesize, flags)
      block_given? ? Primitive.buffer_with_lock(string, true) { Primitive.buffer_lend(buffer, &block) } : buffer
    end

    def map(file, size = nil, offset = 0, flags = 0)
      file = Primitive.to_io(file)
      offset, size = Primitive.buffer_file_span(file.stat.size, Primitive.to_long(offset), size)
      flags = Primitive.buffer_amount(flags, "Flags")
      is_private = flags & PRIVATE != 0
      bytes = Primitive::FileBytes.of(file, offset, size, !is_private && flags & READONLY == 0)
      bytes = bytes.byteslice(0, size).tap { bytes.close } if is_private
      Primitive.buffer_attach(allocate, bytes, 0, size, MAPPED | (flags & READONLY) | (is_private ? PRIVATE : EXTERNAL | SHARED))
    end

    def string(length, &block)
      raise TypeError, "not an integer" unless Primitive.is_a?(length, Integer)
      raise ArgumentError, "negative string size (or size too big)" if Primitive.to_long(length) < 0
      raise LocalJumpError, "no block given" unless block_given?

      ("\0".b * length).tap { |string| self.for(string, &block) }
    end

    def size_of(type)
      Primitive.is_a?(type, Array) ? type.sum { |one| size_of(one) } : Primitive.buffer_pack(type, 0).size
    end
  end

  def initialize(size = DEFAULT_SIZE, flags = (size_decides = true))
    size = Primitive.buffer_amount(size, "Size")
    flags = size_decides ? (size >= PAGE_SIZE ? MAPPED : INTERNAL) : Primitive.buffer_amount(flags, "Flags")
    raise AllocationError, "Could not allocate buffer!" if size > 0 && flags & (INTERNAL | MAPPED) == 0

    is_shared = flags & (INTERNAL | SHARED) == SHARED
    bytes = is_shared ? Primitive::FileBytes.unnamed(size) : "\0".b * size if size > 0
    Primitive.buffer_attach(self, bytes, 0, size, bytes ? flags : 0)
  end

  def initialize_copy(other)
    initialize(other.size)
    set_string(other.get_string) unless other.empty?
  end

  attr_reader :size

  def empty? = @size == 0
  def null? = @bytes.nil?
  def external? = @flags & EXTERNAL != 0
  def internal? = @flags & INTERNAL != 0
  def mapped? = @flags & MAPPED != 0
  def shared? = @flags & SHARED != 0
  def locked? = @flags & LOCKED != 0
  def private? = @flags & PRIVATE != 0
  def readonly? = @flags & READONLY != 0
  def <=>(other) = @size == other.size ? get_string <=> other.get_string : @size <=> other.size
  def inspect = valid? && !empty? ? "#{self}\n#{hexdump(0, [@size, 512].min)}" : to_s

  def valid?
    null? || ((@owner.nil? || Primitive.ivar(@owner, :bytes).equal?(@bytes)) && @start + @size <= @bytes.bytesize)
  end

  def to_s
    traits = %i[null? external? internal? mapped? shared? locked? readonly? private?].select { |trait| __send__(trait) }
    traits << :slice? if @owner
    traits << :invalid? unless valid?
    place = format("0x%016x", @bytes ? @bytes.object_id + @start : 0)
    "#<#{self.class} #{place}+#{@size}#{traits.map { " #{it.name.chop.upcase}" }.join}>"
  end

  def locked
    raise LockedError, "Buffer already locked!" if locked?

    begin
      @flags |= LOCKED
      yield self
    ensure
      @flags &= ~LOCKED
    end
  end

  def free
    raise LockedError, "Buffer is locked!" if locked?

    @bytes.close if Primitive::FileBytes === @bytes && !@owner
    Primitive.buffer_attach(self, nil, 0, 0, 0)
  end

  def transfer
    raise LockedError, "Cannot transfer ownership of locked buffer!" if locked?

    Primitive.buffer_attach(self.class.allocate, @bytes, @start, @size, @flags, @owner).tap do
      Primitive.buffer_attach(self, nil, 0, 0, 0)
    end
  end

  def resize(size)
    size = Primitive.buffer_amount(size, "Size")
    raise LockedError, "Cannot resize locked buffer!" if locked?
    return tap { initialize(size) } if null?
    raise AccessError, "Cannot resize external buffer!" if external? || @owner
    return free if size == 0

    if Primitive::FileBytes === @bytes then @bytes.resize(size)
    elsif size < @size then @bytes.slice!(size..)
    else
      @bytes << ("\0" * (size - @size))
    end
    @size = size
    self
  end

  def slice(offset = 0, length = nil)
    offset, length = Primitive.buffer_span(self, offset, length)
    owner = @owner || (self unless external? && String === @bytes)
    Primitive.buffer_attach(self.class.allocate, @bytes, @start + offset, length, @flags & READONLY, owner)
  end

  def get_string(offset = 0, length = nil, encoding = Encoding::BINARY)
    offset, length = Primitive.buffer_span(self, offset, length)
    (@bytes || +"").byteslice(@start + offset, length).force_encoding(encoding)
  end

  def set_string(string, offset = 0, length = nil, source_offset = 0)
    copy(IO::Buffer.for(string), offset, length, source_offset)
  end

  def copy(source, offset = 0, length = nil, source_offset = 0)
    Primitive.buffer_store(self, source.get_string(source_offset, length), offset)
  end

  def clear(byte = 0, offset = 0, length = nil)
    Primitive.buffer_store(self, [byte].pack("C") * Primitive.buffer_span(self, offset, length).last, offset)
    self
  end

  def get_value(type, offset) = Primitive.buffer_unpack(type, get_string(offset, IO::Buffer.size_of(type)))
  def set_value(type, offset, value) = set_values([type], offset, [value])
  def values(type, offset = 0, count = nil) = each(type, offset, count).map { |_, value| value }

  def get_values(types, offset)
    types.map { |type| get_value(type, offset).tap { offset += IO::Buffer.size_of(type) } }
  end

  def set_values(types, offset, values)
    raise ArgumentError, "Argument buffer_types and values should have equal length!" unless types.size == values.size

    offset + Primitive.buffer_store(self, types.zip(values).map { |type, value| Primitive.buffer_pack(type, value) }.join, offset)
  end

  def each(type, offset = 0, count = nil)
    return Primitive.enumerator(self, :each, type, offset, count) unless block_given?

    step = IO::Buffer.size_of(type)
    offset.step(by: step).take(count || ((@size - offset) / step)).each { |at| yield at, get_value(type, at) }
    self
  end

  def each_byte(offset = 0, count = nil)
    return Primitive.enumerator(self, :each_byte, offset, count) unless block_given?

    each(:U8, offset, count) { |_, byte| yield byte }
  end

  def hexdump(offset = 0, length = nil, width = 16)
    return if null?

    get_string(offset, length).bytes.each_slice(width).with_index.map do |row, index|
      digits = row.map { format(" %02x", it) }.join.ljust(width * 3)
      "#{format("0x%08x:", offset + (index * width))}#{digits} #{row.pack("C*").tr("^ -~", ".")}"
    end.join("\n")
  end

  def &(other) = dup.and!(other)
  def |(other) = dup.or!(other)
  def ^(other) = dup.xor!(other)
  def ~ = dup.not!
  def and!(mask) = Primitive.buffer_combine(self, mask, :&)
  def or!(mask) = Primitive.buffer_combine(self, mask, :|)
  def xor!(mask) = Primitive.buffer_combine(self, mask, :^)
  def not! = xor!(IO::Buffer.for("\xff"))

  # Each moves at least `length` bytes and at most the rest of the buffer, past the stream's own buffers. It gives the
  # count, or a negated errno.
  def read(io, length = nil, offset = 0) = Primitive.buffer_move(self, :io_read, io, length, offset)
  def write(io, length = nil, offset = 0) = Primitive.buffer_move(self, :io_write, io, length, offset)
  def pread(io, from, length = nil, offset = 0) = Primitive.buffer_move(self, :io_pread, io, length, offset, from)
  def pwrite(io, from, length = nil, offset = 0) = Primitive.buffer_move(self, :io_pwrite, io, length, offset, from)
end

class << Primitive
  # Part of a file, in the place of a String. Reads and writes go to the kernel's cache of it, as those of a shared mapping
  # do, but a file that has shrunk raises where a mapping would end the process.
  class FileBytes
    def self.of(file, offset, size, writes)
      flags = Primitive.sys(Primitive.sys_fcntl(file.fileno, Primitive::F_GETFL, 0))
      raise Errno::EACCES, "mmap" if flags & File::WRONLY != 0 || (writes && flags & File::RDWR == 0)
      raise Errno::EINVAL, "mmap" if offset % IO::Buffer::PAGE_SIZE != 0

      # A descriptor that appends ignores the position of a write.
      own = writes && flags & File::APPEND != 0 ? File.new("/proc/self/fd/#{file.fileno}", "r+") : file.dup
      new(own, offset, size)
    end

    def self.unnamed(size) = new(File.for_fd(Primitive.sys(Primitive.sys_memory_file)), 0, 0).tap { it.resize(size) }

    attr_reader :bytesize

    def initialize(file, offset, size)
      @file = file.binmode
      @offset = offset
      @bytesize = size
    end

    def close = @file.close
    def resize(size) = @file.truncate(size).then { @bytesize = size }

    def byteslice(start, length)
      bytes = "".b
      while bytes.size < length
        part = Primitive.sys(Primitive.sys_pread(@file.fileno, length - bytes.size, @offset + start + bytes.size))
        raise IO::Buffer::InvalidatedError, "The mapped file has shrunk!" if part.empty?

        bytes << part
      end
      bytes
    end

    def store(start, bytes)
      done = 0
      done += Primitive.sys(Primitive.sys_pwrite(@file.fileno, bytes.byteslice(done..), @offset + start + done)) while done < bytes.bytesize
    end
  end

  def buffer_move(buffer, operation, io, length, offset, *from)
    io = to_io(io)
    io = Primitive.ivar(io, :write_side) || io if operation.end_with?("write")
    offset, length = buffer_span(buffer, offset, length)
    scheduler = scheduler_with(operation)
    return io_in_hook(scheduler, io) { scheduler.__send__(operation, io, buffer, *from, length, offset) } if scheduler

    buffer_store(buffer, "", offset) if operation.end_with?("read")
    total = 0
    while true
      count = buffer_move_once(buffer, operation, io, offset + total, from[0] && (to_long(from[0]) + total))
      if count == -Errno::EAGAIN::Errno && !io_nonblocking?(io_fd(io))
        next io_await(io, operation == :io_read ? IO::READABLE : IO::WRITABLE)
      end
      return total > 0 ? total : count if count <= 0
      return total if (total += count) >= length
    end
  end

  def buffer_move_once(buffer, operation, io, offset, position)
    result =
      case operation
      when :io_read then io_read_direct(io, buffer.size - offset)
      when :io_pread then sys_pread(io_fd(io), buffer.size - offset, position)
      when :io_write then io_write_once(io, buffer.get_string(offset)) || -Errno::EAGAIN::Errno
      else sys_pwrite(io_fd(io), buffer.get_string(offset), position)
      end
    String === result ? buffer_store(buffer, result, offset) : result
  end

  # `owner` is the buffer that this one is a slice of.
  def buffer_attach(buffer, bytes, start, size, flags, owner = nil)
    { bytes:, start:, size:, flags:, owner: }.each_pair { |name, value| Primitive.set_ivar(buffer, name, value) }
    buffer
  end

  def buffer_lend(buffer)
    yield buffer
  ensure
    buffer_attach(buffer, nil, 0, 0, 0)
  end

  def buffer_amount(number, name)
    raise TypeError, "not an Integer" unless Primitive.is_a?(number, Integer)
    raise ArgumentError, "#{name} can't be negative!" if number < 0
    raise RangeError, "bignum too big to convert into 'unsigned long'" if number.bit_length > 64

    number
  end

  def buffer_file_span(file_size, offset, size)
    raise ArgumentError, "Invalid negative or zero file size!" if file_size == 0

    size &&= buffer_amount(size, "Size")
    raise ArgumentError, "Size can't be zero!" if size == 0
    raise ArgumentError, "Size can't be larger than file size!" if size && size > file_size
    raise ArgumentError, "Offset can't be negative!" if offset < 0
    raise ArgumentError, "Offset too large!" if offset + (size || 1) > file_size

    [offset, size || (file_size - offset)]
  end

  def buffer_with_lock(string, is_locked)
    was_locked = Primitive.ivar(string, :is_locked) || false
    return yield if was_locked == is_locked

    begin
      Primitive.string_lock(string, is_locked)
      yield
    ensure
      Primitive.string_lock(string, was_locked)
    end
  end

  def buffer_span(buffer, offset, length)
    raise IO::Buffer::InvalidatedError, "Buffer has been invalidated!" unless buffer.valid?

    offset = buffer_amount(offset, "Offset")
    raise ArgumentError, "The given offset is bigger than the buffer size!" if length.nil? && offset > buffer.size

    length = length.nil? ? buffer.size - offset : buffer_amount(length, "Length")
    raise ArgumentError, "Specified offset+length is bigger than the buffer size!" if offset + length > buffer.size

    [offset, length]
  end

  def buffer_store(buffer, bytes, offset)
    target = Primitive.ivar(buffer, :bytes)
    raise IO::Buffer::AccessError, "Buffer is not writable!" if buffer.readonly? || buffer.frozen? || target&.frozen?

    start = Primitive.ivar(buffer, :start) + buffer_span(buffer, offset, bytes.bytesize).first
    if String === target
      encoding = target.encoding
      buffer_with_lock(target, false) do
        target.force_encoding(Encoding::BINARY).bytesplice(start, bytes.bytesize, bytes.b).force_encoding(encoding)
      end
    else
      target&.store(start, bytes)
    end
    bytes.bytesize
  end

  def buffer_combine(buffer, mask, operator)
    unless Primitive.is_a?(mask, IO::Buffer)
      raise TypeError, "wrong argument type #{Primitive.describe(mask)} (expected IO::Buffer)"
    end
    raise IO::Buffer::MaskError, "Zero-length mask given!" if mask.empty?

    mask = mask.get_string.bytes
    bytes = buffer.get_string.bytes.map.with_index { |byte, index| byte.__send__(operator, mask[index % mask.size]) }
    buffer_store(buffer, bytes.pack("C*"), 0)
    buffer
  end

  def buffer_wide?(type) = type == :u128 || type == :U128 || type == :s128 || type == :S128

  def buffer_pack(type, value)
    return [value].pack(buffer_directive(type)) unless buffer_wide?(type)

    value = Primitive.to_int(value)
    is_signed = type.start_with?("s", "S")
    fits = is_signed ? value.bit_length < 128 : value >= 0 && value.bit_length <= 128
    raise RangeError, "bignum too big to convert into '#{"unsigned " unless is_signed}__int128'" unless fits

    bytes = [value >> 64, value].pack("Q>Q>")
    type.start_with?("U", "S") ? bytes : bytes.reverse
  end

  def buffer_unpack(type, bytes)
    return bytes.unpack1(buffer_directive(type)) unless buffer_wide?(type)

    high, low = (type.start_with?("U", "S") ? bytes : bytes.reverse).unpack(type.start_with?("s", "S") ? "q>Q>" : "Q>Q>")
    (high << 64) | low
  end

  def buffer_directive(type)
    {
      U8: "C", S8: "c", u16: "S<", U16: "S>", s16: "s<", S16: "s>", u32: "L<", U32: "L>", s32: "l<", S32: "l>",
      u64: "Q<", U64: "Q>", s64: "q<", S64: "q>", f32: "e", F32: "g", f64: "E", F64: "G"
    }.fetch(type) { raise ArgumentError, "Invalid type name!" }
  end
end
