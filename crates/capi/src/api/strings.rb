class << Primitive
  def rb_str_split(string, separator) = to_str(string).split(separator)
  def rb_str_offset(string, characters) = string[0, characters].bytesize
  def rb_str_sublen(string, bytes) = string.byteslice(0, bytes).size
  def rb_str_scrub(string, replacement) = (string.scrub(replacement) unless string.valid_encoding?)

  def c_byte_span(string, start, length)
    part = string[start, length] or return
    [string[0...start].bytesize, part.bytesize]
  end

  # A width below zero pads on the right.
  def rutile_format_value(string, object, inspects, width, precision)
    text = inspects ? Primitive.inspect(object) : Primitive.to_s(object)
    text = text.byteslice(0, precision) if precision >= 0
    padding = " " * [width.abs - text.bytesize, 0].max
    encoding = Encoding.compatible?(string, text)
    encoding = text.encoding if string.encoding == Encoding::BINARY && string.ascii_only? && text.encoding == Encoding::UTF_8
    string.append_as_bytes(*(width < 0 ? [text, padding] : [padding, text]))
    string.force_encoding(encoding) if encoding
  end
end
