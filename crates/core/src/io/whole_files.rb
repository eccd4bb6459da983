# The class methods that open a file, use it and close it.
class << IO
  def read(path, length = nil, offset = nil, **options)
    path = Primitive.to_path(path)
    encoding = Primitive.io_only_encoding(options)
    text = nil == length && nil == offset && (encoding || options.empty?) && Primitive.io_read_plainly(path, false)
    return encoding ? text.force_encoding(encoding) : text if text && Primitive.sys(text, path, "rb_sysopen")

    offset = offset.nil? ? 0 : Primitive.to_long(offset)
    raise ArgumentError, "negative offset #{offset} given" if offset < 0

    Primitive.io_with_file(path, File::RDONLY, options) do |file|
      file.seek(offset) if offset > 0
      file.read(length)
    end
  end

  def binread(path, length = nil, offset = nil)
    path = Primitive.to_path(path)
    bytes = nil == length && nil == offset && Primitive.io_read_plainly(path, true)
    return Primitive.sys(bytes, path, "rb_sysopen") if bytes

    Primitive.io_with_file(path, "rb", {}) do |file|
      file.seek(offset) if offset
      file.read(length)
    end
  end

  def write(path, text, offset = nil, **options) = Primitive.io_write_file(path, text, offset, options, false)
  def binwrite(path, text, offset = nil, **options) = Primitive.io_write_file(path, text, offset, options, true)

  def readlines(path, *arguments, chomp: false, **options)
    path = Primitive.to_path(path)
    arguments = Primitive.io_line_arguments(arguments)
    Primitive.io_with_file(path, File::RDONLY, options) { |file| file.readlines(*arguments, chomp:) }
  end

  def foreach(path, *arguments, chomp: false, **options, &block)
    return Primitive.enumerator(self, :foreach, path, *arguments, chomp:, **options) unless block_given?

    path = Primitive.to_path(path)
    arguments = Primitive.io_line_arguments(arguments)
    Primitive.io_with_file(path, File::RDONLY, options) do |file|
      Primitive.io_each_line(file, *arguments, chomp, :foreach, &block)
    end
    Primitive.set_last_line(nil)
    nil
  end

  def copy_stream(source, destination, length = nil, offset = nil)
    length &&= Primitive.to_long(length)
    offset &&= Primitive.to_long(offset)
    Primitive.io_copy_end(source, %i[readpartial read], "rb") do |input|
      raise ArgumentError, "cannot specify src_offset for non-IO" if offset && !Primitive.is_a?(input, IO)

      Primitive.io_copy_end(destination, %i[write], "wb") { |output| Primitive.io_copy(input, output, length, offset) }
    end
  end
end

class << Primitive
  # The encoding, if that is all that the options give, and it needs no binary mode.
  def io_only_encoding(options)
    name = options[:encoding] if options.size == 1
    encoding = encoding_lookup(name) if Encoding === name || (String === name && name.ascii_only?)
    encoding if encoding&.ascii_compatible?
  end

  def io_with_file(path, default_mode, options, &block)
    if (arguments = options[:open_args])
      arguments = Primitive.to_ary(arguments).dup
      options = Primitive.try_hash(arguments.last) ? Primitive.to_hash(arguments.pop) : {}
      mode, permissions = arguments
    else
      mode = default_mode unless options[:mode]
    end
    io_use(io_open_path(Primitive.allocate(File), path, mode, permissions, options), &block)
  end

  def io_write_file(path, text, offset, options, binary)
    io_with_file(to_path(path), File::WRONLY | File::CREAT | (offset ? 0 : File::TRUNC), options) do |file|
      file.binmode if binary
      file.seek(offset) if offset
      file.write(text)
    end
  end

  # Yields something that has one of `methods`: the object itself, or the stream or the file that it stands for.
  def io_copy_end(object, methods, mode, &block)
    is_path = Primitive.responds_to?(object, :to_path)
    if !Primitive.is_a?(object, IO) && !is_path && methods.any? { |name| Primitive.responds_to?(object, name) }
      return yield object
    end

    io = IO.try_convert(object) or return io_with_file(to_path(object), mode, {}, &block)

    mode == "rb" ? Primitive.io_readable_fd(io) : Primitive.io_writable_fd(Primitive.ivar(io, :write_side) || io)
    yield io
  end

  def io_copy(input, output, length, offset)
    output = Primitive.ivar(output, :write_side) || output if Primitive.is_a?(output, IO)
    copied = 0
    while offset.nil? && length.nil? && (count = Primitive.io_copy_on_disk(input, output))
      copied += count
      Primitive.interrupt_point
    end
    while length.nil? || length < 0 || copied < length
      size = length && length >= 0 ? [length - copied, 65_536].min : 65_536
      chunk = io_copy_chunk(input, size, offset && (offset + copied)) or break
      Primitive.is_a?(output, IO) ? io_write_rest(output, chunk, 0) : output.write(chunk)
      copied += chunk.bytesize
      Primitive.interrupt_point
    end
    Primitive.io_flush(output) if Primitive.is_a?(output, IO)
    copied
  end

  def io_copy_chunk(input, size, offset)
    return input.pread(size, offset) if offset
    return io_read_partial(input, size, nil) if Primitive.is_a?(input, IO)

    buffer = "".b
    buffer if Primitive.responds_to?(input, :readpartial) ? input.readpartial(size, buffer) : input.read(size, buffer)
  rescue EOFError
    nil
  end
end
