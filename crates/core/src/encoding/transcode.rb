# Converting and repairing strings.
class String
  def encode(to = (no_target = true), from = nil, **options)
    if no_target
      to = Encoding.default_internal || encoding
      options = { invalid: :replace, undef: :replace } if Encoding.default_internal && options.empty? && to != encoding
    end
    to = Primitive.transcode_end(to)
    from = from.nil? ? encoding : Primitive.transcode_end(from)
    (options.empty? && Primitive.encode_plainly(self, to, from)) || Primitive.transcode(self, to, from, options)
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

    original = string
    string = Primitive.string_copy(string)
    result = string.byteslice(0, 0)
    copied = 0
    while (start, length = Primitive.string_next_invalid(string, copied))
      result.append_as_bytes(string.byteslice(copied, start - copied))
      result.append_as_bytes(scrub_replacement(string, yield(string.byteslice(start, length))))
      raise "string modified" unless original.bytesize == string.bytesize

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

  def transcode_default_replacement(encoding) = encoding&.name&.start_with?("UTF") ? +"\uFFFD" : "?".encode(Encoding::US_ASCII)
  def transcode_replacement(encoding) = encoding == Encoding::UTF_8 ? "\uFFFD" : transcode_default_replacement(encoding).encode(encoding)

  def transcode_checked_replacement(text)
    text = Primitive.to_str(text)
    text.valid_encoding? ? text : raise(ArgumentError, "replacement string is broken: #{text.dump} as #{text.encoding}")
  end

  # An Encoding, or the name itself if it is unknown.
  def transcode_end(name)
    return name if Primitive.is_a?(name, Encoding)

    name = Primitive.to_str(name)
    Primitive.encoding_lookup(name) || name
  end

  # Checks the options, and gives the names of the decorators that they ask for.
  def transcode_decorators(options)
    return [] if options.empty?
    raise ArgumentError, "unknown value for invalid byte sequence" unless nil == options[:invalid] || :replace == options[:invalid]
    raise ArgumentError, "unknown value for undefined character" unless nil == options[:undef] || :replace == options[:undef]

    transcode_checked_replacement(options[:replace]) unless options[:replace].nil?
    return [] if options.size == (options[:invalid] ? 1 : 0) + (options[:undef] ? 1 : 0) + (options[:replace] ? 1 : 0)

    check_decorator(:xml, options[:xml], %i[text attr])
    check_decorator(:newline, options[:newline], %i[universal crlf cr lf])
    escapes = options[:xml] == :attr ? %w[xml_attr_content_escape xml_attr_quote] : options[:xml] ? ["xml_text_escape"] : []
    (newline = newline_decorator(options)) ? escapes << newline : escapes
  end

  def check_decorator(name, value, known)
    return if value.nil? || known.include?(value)

    raise ArgumentError, "unexpected value for #{name} option#{": #{value}" if Primitive.is_a?(value, Symbol)}"
  end

  def newline_decorator(options)
    flagged = %i[universal_newline crlf_newline cr_newline lf_newline].select { |name| options[name] }
    if options[:newline]
      Primitive.warn_verbose(":newline option precedes others") unless flagged.empty?
      return "#{options[:newline]}_newline"
    end
    raise Encoding::ConverterNotFoundError, "code converter not found (#{flagged.join(',')})" if flagged.size > 1

    flagged[0]&.name&.dup
  end

  def transcode(string, to, from, options, decorators = transcode_decorators(options))
    source = Primitive.string_copy(string)
    known = Primitive.is_a?(to, Encoding) && Primitive.is_a?(from, Encoding)
    source.force_encoding(from) if known
    if to == from
      source = source.scrub(options[:replace]) if options[:invalid]
    elsif known && source.ascii_only? && to.ascii_compatible?
      source.force_encoding(from = to)
    end
    return source if to == from && decorators.empty?
    return decorators.inject(source.b) { |bytes, name| decorated(bytes, name) }.force_encoding(to) if known && to == from && to.ascii_compatible?

    is_direct = known && decorators.empty? && Primitive.encoding_convertible?(from) && Primitive.encoding_convertible?(to)
    return transcode_directly(source, to, from, options) if is_direct

    pipeline = Primitive::Pipeline.new(transcode_steps(from, to, decorators), options)
    error = pipeline.run(source, true)
    error ? raise(error) : pipeline.output.force_encoding(known ? to : source.encoding)
  end

  def decorated(bytes, name) = name == "xml_attr_quote" ? bytes.prepend('"') << '"' : rewritten(bytes, decorator_rewrites(name))

  # For an encoding whose text starts with a BOM, those that it may stand for. The first is written.
  def byte_orders(encoding)
    case encoding
    when Encoding::UTF_16 then [Encoding::UTF_16BE, Encoding::UTF_16LE]
    when Encoding::UTF_32 then [Encoding::UTF_32BE, Encoding::UTF_32LE]
    end
  end

  # The usual case needs no pipeline, and repeats a repair without coming back to Ruby.
  def transcode_directly(source, to, from, options)
    result = String.new(encoding: to)
    offset = 0
    if_invalid = if_undefined = nil
    while (problem = Primitive.transcode_run(source, offset, from, result, if_invalid, if_undefined))
      repair = transcode_repair(source, from, to, options, problem) or raise transcode_error(source, from, to, problem)
      repair = repair.encode(to)
      if problem[0] != :undefined_conversion then if_invalid = repair
      elsif options[:undef] && !options[:xml] then if_undefined = repair
      end
      result.append_as_bytes(repair)
      offset = problem[1] + problem[2]
    end
    result
  end

  # The text that the options put in place of a problem, if any.
  def transcode_repair(source, from, to, options, problem)
    kind, offset, length, code = problem
    undefined = kind == :undefined_conversion
    return format("&#x%X;", code) if undefined && code && options[:xml]
    if options[undefined ? :undef : :invalid]
      return options[:replace].nil? ? transcode_default_replacement(to) : Primitive.to_str(options[:replace])
    end

    fallback = options[:fallback]
    return unless undefined && Primitive.responds_to?(fallback, :[])

    replacement = fallback[code ? [code].pack("U") : source.byteslice(offset, length).force_encoding(from)]
    return if replacement.nil?

    begin
      Primitive.to_str(replacement).tap { |text| text.encode(to) }
    rescue EncodingError
      raise ArgumentError, "too big fallback string"
    end
  end

  # The problem lies between `from` and `to`, which are on the `path`. The error names the step there that failed.
  def transcode_error(source, from, to, problem, path = transcode_path(from, to))
    kind, offset, length, detail = problem
    bytes = source.byteslice(offset, length).b
    step = path[path.index(from), 2]
    if kind == :undefined_conversion
      is_in_unicode = detail && step.include?(Encoding::UTF_8)
      step = [Encoding::UTF_8, to] if is_in_unicode
      shown = is_in_unicode ? format("U+%04X", detail) : bytes.dump
      is_direct = path.size == 2 && path.none? { it.name.start_with?("Windows") }
      message = "#{shown} #{is_direct ? "from #{from} to #{to}" : "to #{step[1]} in conversion from #{path.join(" to ")}"}"
      error = Encoding::UndefinedConversionError.new(message)
      Primitive.set_ivar(error, :error_char, is_in_unicode ? [detail].pack("U") : bytes.force_encoding(from))
    else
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
