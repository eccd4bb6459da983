# Writing to a StringIO.
class StringIO
  def syswrite(object) = write(object)
  def write_nonblock(object, exception: true) = write(object)
  def <<(object) = write(object) && self
  def puts(*objects) = Primitive.io_put_lines(self, objects)
  def print(*objects) = Primitive.io_print(self, objects)
  def putc(character) = Primitive.io_putc(self, character)
  def printf(*arguments) = write(Primitive.format(*arguments)) && nil
  def truncate(length) = Primitive.stringio_truncate(self, length) ? 0 : raise(Errno::EINVAL, "negative length")
end

class << Primitive
  def stringio_converted(state, text) = stringio_convert(state, text) { stringio_check_mix(state, text) }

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
