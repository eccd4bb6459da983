# Writing to a StringIO.
class StringIO
  def write(*objects)
    objects.size == 1 ? Primitive.stringio_write(self, objects[0]) : objects.sum { |object| Primitive.stringio_write(self, object) }
  end

  def syswrite(object) = write(object)
  def write_nonblock(object, exception: true) = write(object)
  def <<(object) = write(object) && self
  def puts(*objects) = Primitive.io_puts(self, objects)
  def print(*objects) = Primitive.io_print(self, objects)
  def putc(character) = Primitive.io_putc(self, character)
  def printf(*arguments) = write(Primitive.format(*arguments)) && nil

  def truncate(length)
    state = Primitive.stringio_writer(self)
    length = Primitive.to_long(length)
    raise Errno::EINVAL, "negative length" if length < 0

    state.overwrite(length, state.size, "") if state.string
    0
  end
end

class << Primitive
  def stringio_write(io, object)
    state = stringio_writer(io)
    text = stringio_convert(state, Primitive.to_s(object)) { |unconverted| stringio_check_mix(state, unconverted) }
    string = state.string
    return 0 if text.empty? || string.nil?

    count = text.bytesize
    start = state.appends ? string.bytesize : state.position
    # Added at the end, text may give a string of ASCII its own encoding.
    if start == string.bytesize && (text.encoding == string.encoding || stringio_mixes?(string, text))
      string << text
    else
      state.overwrite(start, count, text)
    end
    state.position = start + count
    count
  end

  def stringio_mixes?(string, text)
    string.encoding != Encoding::BINARY && text.encoding != Encoding::BINARY && Encoding.compatible?(string, text)
  end

  def stringio_writer(io)
    if Primitive.ivar(io, :writable)
      stringio_modifiable(Primitive.ivar(io, :state))
    else
      raise(IOError, "not opened for writing")
    end
  end

  def stringio_modifiable(state) = state.string&.frozen? ? raise(IOError, "not modifiable string") : state

  def stringio_check_mix(state, text)
    return if text.encoding == Encoding::BINARY || text.encoding == Encoding::US_ASCII || text.ascii_only?

    names = [state.text_encoding, text.encoding].map { |encoding| encoding_shown(encoding) }
    raise Encoding::CompatibilityError, "incompatible character encodings: #{names.join(" and ")}"
  end

  # Text that cannot be converted is yielded, and then kept as it is.
  def stringio_convert(state, text)
    encoding = state.text_encoding
    encoding == text.encoding || encoding == Encoding::BINARY || encoding == Encoding::US_ASCII ? text : text.encode(encoding)
  rescue EncodingError
    yield text if block_given?
    text
  end
end
