# Writing to a StringIO.
class StringIO
  def write(*objects)
    objects.sum do |object|
      state = Primitive.stringio_writer(self)
      text = Primitive.stringio_convert(state, Primitive.to_s(object))
      next 0 if text.empty? || state.string.nil?

      state.position = state.size if state.appends
      state.overwrite(state.position, text.bytesize, text)
      state.position += text.bytesize
      text.bytesize
    end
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
  def stringio_writer(io)
    if Primitive.ivar(io, :writable)
      stringio_modifiable(Primitive.ivar(io, :state))
    else
      raise(IOError, "not opened for writing")
    end
  end

  def stringio_modifiable(state) = state.string&.frozen? ? raise(IOError, "not modifiable string") : state

  # Bytes that cannot be converted are kept as they are.
  def stringio_convert(state, text)
    encoding = state.text_encoding
    [text.encoding, Encoding::BINARY, Encoding::US_ASCII].include?(encoding) ? text : text.encode(encoding)
  rescue EncodingError
    text
  end
end
