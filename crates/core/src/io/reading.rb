# Reading from streams, and moving within them.
class IO
  def read(length = nil, buffer = nil)
    length = Primitive.io_length(length) unless length.nil?
    buffer = Primitive.io_out_buffer(buffer) unless buffer.nil?
    return Primitive.io_decode_all(self).then { |text| buffer ? buffer.replace(text) : text } if @conversion && !length

    Primitive.io_check_no_characters(self) if @decoder
    until (bytes = Primitive.io_read(self, length))
      Primitive.locking(buffer) { Primitive.io_await_input(self, length && (length - Primitive.io_buffered(self)).clamp(1..)) }
    end
    if length
      result = Primitive.io_deliver(bytes, buffer)
      return bytes.empty? && length > 0 ? nil : result
    end

    text = bytes.force_encoding(Primitive.io_external(self) || Encoding.default_external)
    buffer ? buffer.replace(text) : text
  end

  def readpartial(length, buffer = nil) = Primitive.io_read_partial(self, Primitive.io_length(length), buffer)

  def sysread(length, buffer = nil)
    length = Primitive.io_length(length, "negative length")
    return buffer.nil? ? "".b : Primitive.to_str(buffer) if length == 0
    raise IOError, "sysread for buffered IO" if Primitive.io_buffered(self) > 0

    Primitive.io_read_partial(self, length, buffer)
  end

  def read_nonblock(length, buffer = nil, exception: true)
    Primitive.check_flag(:exception, exception)
    length = Primitive.io_length(length)
    buffer = Primitive.io_out_buffer(buffer) unless buffer.nil?
    Primitive.io_check_no_characters(self) if @decoder
    bytes = Primitive.sys(Primitive.io_read_available(self, length), @path)
    return exception ? raise(EAGAINWaitReadable, "read would block") : :wait_readable unless bytes

    result = Primitive.io_deliver(bytes, buffer)
    return result unless bytes.empty? && length > 0

    raise EOFError, "end of file reached" if exception
  end

  def pread(length, offset, buffer = nil)
    length = Primitive.io_length(length, "negative string size (or size too big)")
    offset = Primitive.to_long(offset)
    buffer = Primitive.to_str(buffer) unless buffer.nil?
    return buffer || "".b if length == 0

    fd = Primitive.io_readable_fd(Primitive.io_flush(self))
    scheduler = Primitive.scheduler_with(:io_pread)
    bytes = scheduler && Primitive.io_hooked_read(scheduler, :io_pread, self, length, offset)
    bytes = Primitive.sys(bytes || Primitive.sys_pread(fd, length, offset), @path)
    raise EOFError, "end of file reached" if bytes.empty?

    Primitive.io_deliver(bytes, buffer)
  end

  def gets(separator = (default = true), limit = (no_limit = true), chomp: false, **)
    separator, limit = Primitive.io_line_arguments(no_limit ? [separator] : [separator, limit]) unless default
    line =
      if default
        Primitive.io_gets(self, Primitive.record_separator, nil, chomp)
      else
        Primitive.io_gets(self, separator, limit, chomp)
      end
    Primitive.set_last_line(line)
    line
  end

  def readline(*arguments, chomp: false)
    line = Primitive.io_gets(self, *Primitive.io_line_arguments(arguments), chomp)
    Primitive.set_last_line(line)
    line or raise EOFError, "end of file reached"
  end

  def each_line(*arguments, chomp: false, **, &block)
    return Primitive.enumerator(self, :each_line, *arguments, chomp:) unless block_given?

    Primitive.io_each_line(self, *Primitive.io_line_arguments(arguments), chomp, :each_line, &block)
    self
  end
  alias each each_line

  def readlines(*arguments, chomp: false, **)
    lines = []
    Primitive.io_each_line(self, *Primitive.io_line_arguments(arguments), chomp, :readlines) { |line| lines << line }
    lines
  end

  def getbyte
    Primitive.io_check_no_characters(self) if @decoder
    Primitive.io_getbyte(self)
  end

  def getc = Primitive.io_getc(self)
  def readbyte = getbyte || raise(EOFError, "end of file reached")
  def readchar = Primitive.io_getc(self) || raise(EOFError, "end of file reached")
  def eof? = (!@decoder || (@decoder.output.empty? && !@decoder.holds_input?)) && Primitive.io_buffer(self) == 0
  alias eof eof?
  def lineno = Primitive.io_line_number(self)

  def lineno=(number)
    Primitive.io_readable_fd(self)
    Primitive.io_set_line_number(self, Primitive.to_c_int(number))
  end

  def each_byte
    return Primitive.enumerator(self, :each_byte) unless block_given?

    Primitive.io_check_no_characters(self) if @decoder
    while (byte = Primitive.io_getbyte(self))
      yield byte
    end
    self
  end

  def each_char
    return Primitive.enumerator(self, :each_char) unless block_given?

    while (character = Primitive.io_getc(self))
      yield character
    end
    self
  end

  def each_codepoint
    return Primitive.enumerator(self, :each_codepoint) unless block_given?

    each_char { |character| yield character.ord }
  end

  def ungetbyte(byte)
    Primitive.io_readable_fd(self)
    Primitive.io_check_no_characters(self) if @decoder
    unless byte.nil?
      Primitive.io_unread(self, Primitive.is_a?(byte, Integer) ? (byte & 255).chr : Primitive.to_str(byte))
    end
  end

  def ungetc(character)
    Primitive.io_readable_fd(self)
    text =
      if Primitive.is_a?(character, Integer)
        String.new(encoding: Primitive.io_text_encoding(self)) << character
      else
        Primitive.to_str(character)
      end
    @conversion ? Primitive.io_decoder(self).output.prepend(text.b) : Primitive.io_unread(self, text)
    nil
  end

  def pos
    fd = Primitive.io_fd(Primitive.io_flush(self))
    Primitive.sys(Primitive.sys_seek(fd, 0, SEEK_CUR), @path) - Primitive.io_buffered(self)
  end

  alias tell pos
  def seek(offset, whence = SEEK_SET) = Primitive.io_seek(self, offset, whence) && 0

  def pos=(offset)
    Primitive.io_seek(self, offset, SEEK_SET)
  end

  def rewind
    Primitive.io_seek(self, 0, SEEK_SET)
    Primitive.io_set_line_number(self, 0)
  end

  def sysseek(offset, whence = SEEK_SET)
    raise IOError, "sysseek for buffered IO" if Primitive.io_buffered(self) > 0 || (@decoder && !@decoder.output.empty?)

    Primitive.warn("sysseek for buffered IO") if Primitive.io_has_output?(self)
    Primitive.io_seek(self, offset, whence)
  end
end

class << Primitive
  def io_length(length, complaint = nil)
    length = Primitive.to_long(length)
    raise ArgumentError, complaint || "negative length #{length} given" if length < 0

    length
  end

  def io_out_buffer(buffer)
    buffer = Primitive.to_str(buffer)
    Primitive.check_frozen(buffer)
    buffer
  end

  # No other thread may change a buffer that is waiting to be filled.
  def locking(buffer)
    return yield unless buffer

    Primitive.check_frozen(buffer)
    begin
      Primitive.string_lock(buffer, true)
      yield
    ensure
      Primitive.string_lock(buffer, false)
    end
  end

  # A buffer keeps its encoding.
  def io_deliver(bytes, buffer) = buffer ? buffer.replace(bytes.force_encoding(buffer.encoding)) : bytes

  # Waits until something is buffered or the input ends, and gives how many bytes there are.
  def io_buffer(io)
    io_await_input(io) until (held = Primitive.io_gather(io))
    held
  end

  def io_getbyte(io) = Primitive.io_buffered_byte(io) || io_await_byte(io)

  def io_await_byte(io)
    io_await_input(io) while (byte = Primitive.io_read_byte(io)) == false
    byte
  end

  # Waits until more input may be gathered, or has a fiber scheduler read it.
  def io_await_input(io, length = nil)
    scheduler = scheduler_with(:io_read)
    length ||= Primitive.io_buffered(io).clamp(8192..) if scheduler
    bytes = scheduler && io_unless_again(io_hooked_read(scheduler, :io_read, io_flush(io), [length, 1 << 20].min))
    bytes ? Primitive.io_supply(io, sys(bytes, Primitive.ivar(io, :path))) : io_await(io, IO::READABLE)
  end

  # Bytes, a negated errno, or false if it would have to wait.
  def io_read_available(io, length)
    scheduler = scheduler_with(:io_read)
    return Primitive.io_read_some(io, length) unless scheduler && length > 0 && Primitive.io_buffered(io) == 0

    Primitive.io_readable_fd(io_flush(io))
    io_unless_again(io_hooked_read(scheduler, :io_read, io, [length, 1 << 20].min))
  end

  def io_read_partial(io, length, buffer)
    buffer = io_out_buffer(buffer) unless buffer.nil?
    io_check_no_characters(io) if Primitive.ivar(io, :decoder)
    locking(buffer) { io_await(io, IO::READABLE) } until (bytes = io_read_available(io, length))
    result = io_deliver(sys(bytes, Primitive.ivar(io, :path)), buffer)
    raise EOFError, "end of file reached" if bytes.empty? && length > 0

    result
  end

  def io_seek(io, offset, whence)
    offset = Primitive.to_long(offset)
    whence = (%i[SET CUR END DATA HOLE].index(whence) if Symbol === whence) || Primitive.to_c_int(whence)
    offset -= Primitive.io_buffered(io) if whence == IO::SEEK_CUR
    fd = Primitive.io_fd(Primitive.io_flush(io))
    position = sys(Primitive.sys_seek(fd, offset, whence), Primitive.ivar(io, :path))
    Primitive.io_discard_input(io)
    Primitive.set_ivar(io, :decoder, nil) if Primitive.ivar(io, :decoder)
    position
  end

  # The separator and the limit, each of which may be nil.
  def io_line_arguments(arguments)
    check_argument_count(arguments.size, 0, 2)
    separator, limit = arguments
    if arguments.size == 2
      separator = Primitive.to_str(separator) unless separator.nil?
    elsif arguments.empty? || (!separator.nil? && !(separator = Primitive.try_str(separator)))
      separator = @record_separator
      limit = arguments[0]
    end
    limit = Primitive.to_long(limit) unless limit.nil?
    [separator, limit && limit >= 0 ? [limit, 1 << 60].min : nil]
  end

  def io_each_line(io, separator, limit, chomp, name)
    raise ArgumentError, "invalid limit: 0 for #{name}" if limit == 0

    while (line = io_gets(io, separator, limit, chomp))
      yield line
    end
  end

  def io_gets(io, separator, limit, chomp)
    return io_paragraph(io, limit, chomp) if separator&.empty?

    is_converted = Primitive.ivar(io, :conversion)
    separator = io_separator(io, separator) if separator && (is_converted || Primitive.io_external(io))
    return io_decoded_line(io, separator, limit, chomp) if is_converted

    io_await_input(io) while (line = Primitive.io_line(io, separator, limit, chomp)) == false
    line
  end

  # A separator must be in the text's encoding, unless it is a line break.
  def io_separator(io, separator)
    encoding = io_text_encoding(io)
    return separator if separator.encoding == encoding || (separator.ascii_only? && encoding.ascii_compatible?)
    return separator if encoding == Encoding::BINARY && separator.encoding.ascii_compatible?
    return separator.encode(encoding) if separator == "\n" || separator == "\n\n"

    raise ArgumentError, "encoding mismatch: #{encoding} IO with #{separator.encoding} RS"
  end

  def io_paragraph(io, limit, chomp)
    io_skip_newlines(io)
    paragraph = io_gets(io, "\n\n", limit, chomp)
    io_skip_newlines(io)
    paragraph
  end

  def io_skip_newlines(io)
    if Primitive.ivar(io, :conversion)
      newline = "\n".encode(io_text_encoding(io))
      nil while (character = io_getc(io)) == newline
      return character && io_decoder(io).output.prepend(character.b)
    end

    nil while (byte = io_getbyte(io)) == 10
    Primitive.io_unread(io, byte.chr) if byte
  end

  def io_getc(io) = (!Primitive.ivar(io, :conversion) && Primitive.io_buffered_char(io)) || io_gets(io, nil, 1, false)
end
