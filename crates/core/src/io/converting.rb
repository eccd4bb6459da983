# Streams that convert their text. What is read goes through a pipeline, the stream's `decoder`, whose output holds the
# characters that the program has not yet taken. It is fed no further ahead than it must be, so that bytes can be read next.
class << Primitive
  def io_decoder(io)
    Primitive.ivar(io, :decoder) || begin
      options = Primitive.ivar(io, :conversion)
      external = Primitive.io_external(io) || @default_external
      decorators = [*("universal_newline" if newline_decorator(options) == "universal_newline")]
      steps = transcode_steps(external, io_text_encoding(io), decorators)
      Primitive.set_ivar(io, :decoder, Primitive::Pipeline.new(steps, options.except(:xml)))
    end
  end

  def io_text_encoding(io) = Primitive.ivar(io, :internal) || Primitive.io_external(io) || @default_external

  def io_check_no_characters(io)
    raise IOError, "byte oriented read for character buffered IO" unless Primitive.ivar(io, :decoder).output.empty?
  end

  # Comes before the stream's encodings change. What the decoder holds is to be read again.
  def io_drop_decoder(io)
    decoder = Primitive.ivar(io, :decoder) or return

    Primitive.set_ivar(io, :decoder, nil)
    return if Primitive.io_closed?(io)

    text = decoder.output.force_encoding(io_text_encoding(io))
    text = text.encode(decoder.source_encoding || text.encoding, undef: :replace)
    Primitive.io_unread(io, text.b + decoder.take_back)
  end

  # Decodes up to `count` bytes, and stops after any of `stops`. False at the end of the input.
  def io_decode_more(io, decoder, count, stops)
    has_ended = io_buffer(io) == 0
    bytes = Primitive.io_take_through(io, decoder.holds_input? ? 1 : count, stops)
    error = decoder.run(bytes, has_ended) or return !has_ended

    Primitive.io_unread(io, decoder.take_back)
    decoder.take_output
    raise error
  end

  def io_decode_all(io)
    decoder = io_decoder(io)
    nil while io_decode_more(io, decoder, 1 << 20, "")
    decoder.take_output.force_encoding(io_text_encoding(io))
  end

  def io_decoded_line(io, separator, limit, chomp)
    decoder = io_decoder(io)
    encoding = io_text_encoding(io)
    if !limit && "\n" == separator && decoder.idle?
      line = Primitive.io_plain_line(io, encoding, decoder.decorates?) and return chomp ? line.chomp : line
    end

    stops = io_stop_bytes(decoder, separator)
    searched = 0
    has_more = true
    while true
      text = decoder.output
      may_be_whole = !has_more || (limit && text.bytesize >= limit) || (separator && text.byteindex(separator.b, searched))
      length, separator_length, is_certain = string_line_extent(text, 0, encoding, separator, limit) if may_be_whole
      break if is_certain || !has_more

      searched = (text.bytesize - (separator&.bytesize || 0)).clamp(0..)
      has_more = io_decode_more(io, decoder, limit ? ((limit - text.bytesize) / 4).clamp(1..) : 1 << 20, stops)
    end
    return if text.empty? && limit != 0

    line = decoder.take_output(limit == 1 && !is_certain ? 1 : length).force_encoding(encoding)
    Primitive.io_count_line(io) if separator_length > 0 || (!is_certain && limit != 1)
    return line unless chomp && separator_length > 0

    separator == "\n" ? line.chomp : line.byteslice(0, length - separator_length)
  end

  # The bytes of the source after which a line may have ended.
  def io_stop_bytes(decoder, separator)
    return "" unless separator

    bytes = separator.encode(decoder.source_encoding || separator.encoding, invalid: :replace, undef: :replace).b
    "#{bytes.count("^\0") == 0 ? bytes : bytes.delete("\0")}\r".b
  end

  # Text as it is to be written. Only the last steps have a state, so the texts may be in any encodings.
  def io_encode(io, text)
    options = Primitive.ivar(io, :conversion) || {}
    external = Primitive.io_external(io)
    external = text.encoding if external.nil? || external == Encoding::BINARY
    decorators = transcode_decorators(options) - ["universal_newline"]
    quoting = decorators & ["xml_attr_quote"]
    return transcode(text, external, text.encoding, options, decorators) if quoting.empty? && (!external.dummy? || external == text.encoding)

    middle = ascii_compatible_form(external) || external
    encoder = Primitive.ivar(io, :encoder)
    encoder ||= Primitive.set_ivar(io, :encoder, Primitive::Pipeline.new(transcode_steps(middle, external, quoting), {}))
    error = encoder.run(transcode(text, middle, text.encoding, options, decorators - quoting), false)
    error ? raise(error) : encoder.take_output
  end

  # Writes what ends the text, such as an escape sequence back to ASCII.
  def io_finish_encoder(io)
    encoder = Primitive.ivar(io, :encoder) or return

    Primitive.set_ivar(io, :encoder, nil)
    encoder.run("", true)
    io_write_rest(io, encoder.take_output, nil) unless Primitive.io_closed?(io)
  end
end
