# Converting and repairing strings.
class String
  def encode(to = (no_target = true), from = (no_source = true), **options)
    if no_target
      to = Encoding.default_internal || encoding
      options = { invalid: :replace, undef: :replace, **options } if Encoding.default_internal && options.empty?
    end
    to = Primitive.transcode_end(to)
    Primitive.transcode(self, to, no_source ? encoding : Primitive.transcode_end(from), options)
  end

  def encode!(*encodings, **options)
    Primitive.check_frozen(self)
    is_internal = encodings.empty? && options.empty? && (Encoding.default_internal || encoding).equal?(encoding)
    is_internal && valid_encoding? ? self : replace(encode(*encodings, **options))
  end

  def scrub(replacement = nil, &block)
    Primitive.string_scrub(self, replacement, &block) || Primitive.string_copy(self)
  end

  def scrub!(replacement = nil, &block)
    scrubbed = Primitive.string_scrub(self, replacement, &block)
    scrubbed ? replace(scrubbed) : self
  end
end

class << Primitive
  # Gives nil if the string is valid.
  def string_scrub(string, replacement)
    raise ArgumentError, "both of block and replacement given" if block_given? && !replacement.nil?
    return if string.valid_encoding?

    unless block_given?
      replacement = replacement.nil? ? transcode_replacement(string.encoding) : scrub_replacement(string, replacement)
      return Primitive.string_replace_invalid(string, replacement)
    end

    string = Primitive.string_copy(string)
    result = string.byteslice(0, 0)
    copied = 0
    while (start, length = Primitive.string_next_invalid(string, copied))
      result.append_as_bytes(string.byteslice(copied, start - copied))
      result.append_as_bytes(scrub_replacement(string, yield(string.byteslice(start, length))))
      copied = start + length
    end
    result.append_as_bytes(string.byteslice(copied..))
  end

  def scrub_replacement(string, replacement)
    replacement = Primitive.to_str(replacement)
    raise ArgumentError, "replacement must be valid byte sequence '#{replacement.b}'" unless replacement.valid_encoding?
    if replacement.encoding == string.encoding || (replacement.ascii_only? && string.encoding.ascii_compatible?)
      return replacement
    end

    names = [string, replacement].map { |text| encoding_shown(text.encoding) }
    raise Encoding::CompatibilityError, "incompatible character encodings: #{names.join(" and ")}"
  end

  def transcode_replacement(encoding)
    encoding.name.start_with?("UTF") ? "\uFFFD".encode(encoding) : "?".encode(encoding)
  end

  # An Encoding, or the name itself if it is unknown.
  def transcode_end(name)
    return name if Primitive.is_a?(name, Encoding)

    name = Primitive.to_str(name)
    Primitive.encoding_lookup(name) || name
  end

  def transcode_check_options(options)
    raise ArgumentError, "unknown value for invalid byte sequence" unless [nil, :replace].include?(options[:invalid])
    raise ArgumentError, "unknown value for undefined character" unless [nil, :replace].include?(options[:undef])

    { xml: %i[text attr], newline: %i[universal crlf cr lf] }.each do |name, known|
      value = options[name]
      next if value.nil? || known.include?(value)

      raise ArgumentError, "unexpected value for #{name} option#{": #{value}" if Primitive.is_a?(value, Symbol)}"
    end
  end

  def transcode_newline(options)
    options[:newline] || %i[universal crlf cr lf].find { |kind| options[:"#{kind}_newline"] }
  end

  # Applies the options that rewrite ASCII characters.
  def transcode_decorate(string, options)
    newline = transcode_newline(options)
    xml = options[:xml]
    return string unless newline || xml
    unless string.encoding.ascii_compatible?
      return transcode_decorate(string.encode("UTF-8"), options).encode(string.encoding)
    end

    bytes = string.b
    replace = ->(old, new) { bytes = bytes.split(old, -1).join(new).b }
    { "&" => "&amp;", "<" => "&lt;", ">" => "&gt;" }.each_pair { |old, new| replace.call(old, new) } if xml
    if xml == :attr
      { '"' => "&quot;", "'" => "&apos;" }.each_pair { |old, new| replace.call(old, new) }
      bytes = "\"#{bytes}\""
    end
    case newline
    when :universal, :lf then ["\r\n", "\r"].each { |old| replace.call(old, "\n") }
    when :crlf then replace.call("\n", "\r\n")
    when :cr then replace.call("\n", "\r")
    end
    bytes.force_encoding(string.encoding)
  end

  def transcode(string, to, from, options)
    source = Primitive.string_copy(string)
    known = Primitive.is_a?(to, Encoding) && Primitive.is_a?(from, Encoding)
    source.force_encoding(from) if known
    unless options.empty?
      transcode_check_options(options)
      source = transcode_decorate(source, options)
    end
    if to == from
      options[:invalid] ? source.scrub(options[:replace]) : source
    elsif known && source.ascii_only? && to.ascii_compatible?
      source.force_encoding(to)
    elsif known && (to.dummy? || from.dummy?)
      transcode_stateful(source, to, from, options)
    else
      transcode_check_path(from, to)
      transcode_bytes(source, to, from, options)
    end
  end

  def transcode_check_path(from, to)
    return if [from, to].all? do |side|
      Primitive.is_a?(side, Encoding) && (Primitive.encoding_convertible?(side) || byte_orders(side))
    end

    raise Encoding::ConverterNotFoundError, "code converter not found (#{from} to #{to})"
  end

  # For an encoding whose text starts with a BOM, those that it may stand for. The first is written.
  def byte_orders(encoding)
    case encoding
    when Encoding::UTF_16 then [Encoding::UTF_16BE, Encoding::UTF_16LE]
    when Encoding::UTF_32 then [Encoding::UTF_32BE, Encoding::UTF_32LE]
    end
  end

  def byte_order_of(text, encoding) = byte_orders(encoding).find { |order| text.b.start_with?("\uFEFF".encode(order).b) }

  def transcode_stateful(source, to, from, options)
    options = options.slice(:invalid, :undef, :replace, :fallback)
    return transcode_from_iso_2022_jp(source, to, options) if from == Encoding::ISO_2022_JP
    return transcode_to_iso_2022_jp(source, from, options) if to == Encoding::ISO_2022_JP

    transcode_check_path(from, to)
    if byte_orders(from)
      actual = byte_order_of(source, from)
      return transcode(source.force_encoding(actual)[1..], to, actual, options) if actual
      return source.force_encoding(to) if source.empty?

      raise transcode_error(source, from, to, [:invalid_byte_sequence, 0, 2, 0])
    end
    actual = byte_orders(to).first
    converted = transcode(source, actual, from, options)
    converted.prepend("\uFEFF".encode(actual)) unless converted.empty?
    converted.force_encoding(to)
  end

  def transcode_bytes(source, to, from, options)
    result = String.new(encoding: to)
    offset = 0
    if_invalid = if_undefined = nil
    while (problem = Primitive.transcode_run(source, offset, from, result, if_invalid, if_undefined))
      repair = transcode_repair(source, to, options, problem) or raise transcode_error(source, from, to, problem)
      if problem[0] != :undefined_conversion then if_invalid = repair
      elsif options[:undef] && !options[:xml] then if_undefined = repair
      end
      result.append_as_bytes(repair)
      offset = problem[1] + problem[2]
    end
    result
  end

  # What the options put in place of a problem, if anything.
  def transcode_repair(source, to, options, problem)
    kind, offset, length, code = problem
    undefined = kind == :undefined_conversion
    return format("&#x%X;", code).encode(to) if undefined && code && options[:xml]
    if options[undefined ? :undef : :invalid]
      return options[:replace].nil? ? transcode_replacement(to) : Primitive.to_str(options[:replace]).encode(to)
    end

    fallback = options[:fallback]
    return unless undefined && Primitive.responds_to?(fallback, :[])

    replacement = fallback[code ? [code].pack("U") : source.byteslice(offset, length)]
    return if replacement.nil?

    begin
      Primitive.to_str(replacement).encode(to)
    rescue EncodingError
      raise ArgumentError, "too big fallback string"
    end
  end

  # Conversions pass through UTF-8, and an error names the step that failed.
  def transcode_error(source, from, to, problem)
    kind, offset, length, detail = problem
    bytes = source.byteslice(offset, length).b
    utf8 = Encoding::UTF_8
    if kind == :undefined_conversion
      step = detail ? [utf8, to] : [from, utf8]
      shown = detail ? format("U+%04X", detail) : bytes.dump
      path = [from, utf8, to].uniq
      is_direct = path.size == 2 && path.none? { it.name.start_with?("Windows") }
      message = "#{shown} #{is_direct ? "from #{from} to #{to}" : "to #{step[1]} in conversion from #{path.join(" to ")}"}"
      error = Encoding::UndefinedConversionError.new(message)
      Primitive.set_ivar(error, :error_char, detail ? [detail].pack("U") : bytes.force_encoding(from))
    else
      step = from == utf8 ? [from, to] : [from, utf8]
      following = source.byteslice(offset + length, detail).b if detail > 0
      shown = following ? "#{bytes.dump} followed by #{following.dump}" : bytes.dump
      error = Encoding::InvalidByteSequenceError.new("#{"incomplete " if kind == :incomplete_input}#{shown} on #{from}")
      Primitive.set_ivar(error, :error_bytes, bytes)
      Primitive.set_ivar(error, :readagain_bytes, following)
      Primitive.set_ivar(error, :incomplete_input, kind == :incomplete_input)
    end
    Primitive.set_ivar(error, :source_encoding, step[0])
    Primitive.set_ivar(error, :destination_encoding, step[1])
    error
  end
end
