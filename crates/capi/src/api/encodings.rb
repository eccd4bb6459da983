class << Primitive
  def c_encoding_of(object)
    case object
    when Encoding then object
    when Regexp then object.encoding
    when IO then object.internal_encoding || object.external_encoding
    end
  end

  def c_associate(object, encoding)
    check_frozen(object)
    raise ArgumentError, "cannot set encoding on non-encoding capable object" unless Regexp === object

    raise NotImplementedError, "a Regexp's encoding can't be changed" if object.encoding != encoding
  end

  def rb_enc_compatible(first, second) = Encoding.compatible?(first, second)

  def rb_enc_check(first, second)
    Encoding.compatible?(first, second) or
      raise Encoding::CompatibilityError,
            "incompatible character encodings: #{encoding_shown(first.encoding)} and #{encoding_shown(second.encoding)}"
  end

  def rb_must_asciicompat(string)
    encoding = to_str(string).encoding
    raise Encoding::CompatibilityError, "ASCII incompatible encoding: #{encoding}" unless encoding.ascii_compatible?
  end

  def c_conversion_options(flags, options)
    unless options.nil? || (Hash === options && options.frozen?)
      raise ArgumentError, "rb_econv_open_opts called with invalid opthash"
    end

    converter = Encoding::Converter
    settings = { **options }
    settings[:invalid] = :replace if flags.allbits?(converter::INVALID_REPLACE)
    settings[:undef] = :replace if flags & converter::UNDEF_MASK == converter::UNDEF_REPLACE
    settings[:xml] = :text if flags.allbits?(converter::XML_TEXT_DECORATOR)
    settings[:xml] = :attr if flags.allbits?(converter::XML_ATTR_CONTENT_DECORATOR)
    settings[:universal_newline] = true if flags.allbits?(converter::UNIVERSAL_NEWLINE_DECORATOR)
    settings[:crlf_newline] = true if flags.allbits?(converter::CRLF_NEWLINE_DECORATOR)
    settings[:cr_newline] = true if flags.allbits?(converter::CR_NEWLINE_DECORATOR)
    settings
  end

  def rb_str_encode(string, encoding, flags, options) = string.encode(encoding, **c_conversion_options(flags, options))
  def rb_str_conv_enc(string, from, to) = rb_str_conv_enc_opts(string, from, to, 0, nil)
  def rb_str_export(string) = rb_str_conv_enc(string, nil, Encoding.default_external)
  def rb_str_export_locale(string) = rb_str_conv_enc(string, nil, Encoding.find("locale"))
  def rb_str_export_to_enc(string, encoding) = rb_str_conv_enc(string, nil, encoding)

  # What cannot be converted is given back as it is.
  def rb_str_conv_enc_opts(string, from, to, flags, options)
    from ||= string.encoding
    return string if to.nil? || from == to
    return string.encode(to, from, **c_conversion_options(flags, options)) unless to == Encoding::BINARY || (to.ascii_compatible? && string.ascii_only?)

    string.encoding == to ? string : string.dup.force_encoding(to)
  rescue EncodingError
    string
  end

  def rb_enc_codelen(code, encoding)
    code.chr(encoding).bytesize
  rescue RangeError
    raise ArgumentError, "invalid codepoint 0x#{code.to_s(16).upcase} in #{encoding}"
  end

  def rutile_is_character_of(name, code, encoding)
    code.chr(encoding).match?(Regexp.new("[[:#{name}:]]".encode(encoding)))
  rescue RangeError
    false
  end
end
