# Converting a stream of text piece by piece.
class Encoding::Converter
  INVALID_MASK = 0xf
  INVALID_REPLACE = 0x2
  UNDEF_MASK = 0xf0
  UNDEF_REPLACE = 0x20
  UNDEF_HEX_CHARREF = 0x30
  UNIVERSAL_NEWLINE_DECORATOR = 0x100
  CRLF_NEWLINE_DECORATOR = 0x1000
  CR_NEWLINE_DECORATOR = 0x2000
  LF_NEWLINE_DECORATOR = 0x4000
  XML_TEXT_DECORATOR = 0x8000
  XML_ATTR_CONTENT_DECORATOR = 0x10000
  PARTIAL_INPUT = 0x20000
  AFTER_OUTPUT = 0x40000
  XML_ATTR_QUOTE_DECORATOR = 0x100000

  class << self
    def search_convpath(...) = new(...).convpath
    def asciicompat_encoding(name) = Primitive.encoding_lookup(name)&.then { Primitive.ascii_compatible_form(it) }
  end

  attr_reader :last_error

  def initialize(from, to = (by_path = true), flags = nil, **options)
    options = Primitive.try_hash(flags)&.dup || options
    options[:replace] &&= Primitive.to_str(options[:replace])
    decorators = Primitive.transcode_decorators(options)
    options, decorators = Primitive.converter_flags(Primitive.to_long(flags)) unless flags.nil? || Primitive.try_hash(flags)
    @steps = by_path ? Primitive.converter_given_steps(from) : Primitive.converter_steps(from, to, decorators)
    @pipeline = Primitive::Pipeline.new(@steps, options.slice(:invalid, :undef, :xml))
    self.replacement = options[:replace] unless options[:replace].nil?
    @state = :source_buffer_empty
  end

  def source_encoding = @pipeline&.source_encoding
  def destination_encoding = @pipeline&.destination_encoding
  def convpath = Primitive.converter_pipeline(self) && @steps.map(&:dup)
  def inspect = "#<#{self.class}: #{@pipeline ? "#{source_encoding} to #{destination_encoding}" : 'uninitialized'}>"

  def ==(other)
    Primitive.is_a?(other, Encoding::Converter) && convpath == other.convpath &&
      @pipeline.options == Primitive.ivar(other, :pipeline).options
  end

  def replacement
    Primitive.converter_pipeline(self).options[:replace]&.dup || Primitive.transcode_default_replacement(destination_encoding)
  end

  def replacement=(text)
    text = Primitive.transcode_checked_replacement(text)
    text.encode(destination_encoding || text.encoding)
    Primitive.converter_pipeline(self).options[:replace] = text.dup
  end

  def convert(text)
    raise ArgumentError, "converter already finished" if @state == :finished

    text = Primitive.to_str(text)
    output = @state == :source_buffer_empty && @pipeline.convert_plainly(text) and return output

    output = +""
    primitive_convert(text.dup, output, nil, nil, partial_input: true)
    @last_error ? raise(@last_error) : output
  end

  def finish
    output = +""
    primitive_convert(nil, output)
    @last_error ? raise(@last_error) : output
  end

  def insert_output(text)
    Primitive.converter_pipeline(self).insert(Primitive.to_str(text))
    nil
  end

  def putback(limit = nil)
    held = @last_error ? Primitive.converter_pipeline(self).take_back : "".b
    kept = limit.nil? ? 0 : (held.bytesize - Primitive.to_long(limit)).clamp(0..)
    @pipeline.give_back(held.byteslice(0, kept)) if kept > 0
    held.byteslice(kept..).force_encoding(source_encoding || Encoding::BINARY)
  end

  def primitive_errinfo
    error = @last_error or return [@state, nil, nil, nil, nil]

    bytes = @state == :undefined_conversion ? [error.error_char, ""] : [error.error_bytes, error.readagain_bytes || ""]
    [@state, error.source_encoding_name, error.destination_encoding_name, *bytes.map(&:b)]
  end

  def primitive_convert(source, destination, offset = nil, size = nil, flags = nil, **options)
    pipeline = Primitive.converter_pipeline(self)
    options = Primitive.try_hash(flags) || (flags.nil? ? options : Primitive.converter_run_flags(Primitive.to_long(flags)))
    destination = Primitive.io_out_buffer(destination)
    offset = offset.nil? ? destination.bytesize : Primitive.io_length(offset, "negative output_byteoffset")
    size &&= Primitive.io_length(size, "negative output_bytesize")
    raise ArgumentError, "output_byteoffset too big" if offset > destination.bytesize

    source = source.nil? ? +"" : Primitive.to_str(source)
    outcome = @held_error || Primitive.converter_run(pipeline, source, size, @steps.empty?, options)
    destination.replace(destination.byteslice(0, offset)) if offset < destination.bytesize
    destination.append_as_bytes(pipeline.take_output(*size))
    destination.force_encoding(destination_encoding) if destination_encoding
    error = outcome unless Symbol === outcome
    # An error is reported once the text before it has gone out.
    @held_error, @last_error = pipeline.output.empty? ? [nil, error] : [error, nil]
    @state = pipeline.output.empty? ? Primitive.converter_state(outcome) : :destination_buffer_full
  end
end

class << Primitive
  def converter_pipeline(converter) = ivar(converter, :pipeline) || raise(TypeError, "uninitialized encoding converter")

  # The options and the decorators that the flags stand for.
  def converter_flags(flags)
    converter = Encoding::Converter
    options = {}
    options[:invalid] = :replace if flags & converter::INVALID_MASK == converter::INVALID_REPLACE
    options[:undef] = :replace if flags & converter::UNDEF_MASK == converter::UNDEF_REPLACE
    options[:xml] = :text if flags & converter::UNDEF_MASK == converter::UNDEF_HEX_CHARREF
    names = { XML_TEXT: "xml_text_escape", XML_ATTR_CONTENT: "xml_attr_content_escape", XML_ATTR_QUOTE: "xml_attr_quote" }
    %w[crlf cr lf universal].each { |kind| names["#{kind.upcase}_NEWLINE"] = "#{kind}_newline" }
    [options, names.filter_map { |flag, name| name if flags.anybits?(converter.const_get("#{flag}_DECORATOR")) }]
  end

  def converter_run_flags(flags)
    { partial_input: flags.anybits?(Encoding::Converter::PARTIAL_INPUT), after_output: flags.anybits?(Encoding::Converter::AFTER_OUTPUT) }
  end

  # From no encoding, a converter leads to none, or to a decorator.
  def converter_steps(from, to, decorators)
    from, to = [from, to].map { |side| transcode_end(side) }
    return [*(to unless to.empty?), *decorators] if "" == from && ("" == to || decorator_rewrites(to))
    raise Encoding::ConverterNotFoundError, "code converter not found (#{from} to #{to})" if from == to

    transcode_steps(from, to, decorators)
  end

  def converter_given_steps(path)
    path = try_ary(path) or raise ArgumentError, "wrong number of arguments (given 1, expected 2..3)"
    path.flat_map do |step|
      pair = try_ary(step)
      next [decorator_rewrites(name = to_str(step)) ? name.dup : raise(ArgumentError, "decoration failed: #{name}")] unless pair
      raise ArgumentError, "not a 2-element array" unless pair.size == 2

      converter_steps(*pair, [])
    end
  end

  def converter_state(outcome)
    case outcome
    when Symbol then outcome
    when Encoding::UndefinedConversionError then :undefined_conversion
    else outcome.incomplete_input? ? :incomplete_input : :invalid_byte_sequence
    end
  end

  # Takes from `source` no more than it must to fill `room`. Gives the state that it stopped in, or an error.
  def converter_run(pipeline, source, room, only_copies, options)
    taken = 0
    outcome = nil
    until outcome
      spare = room && room - pipeline.output.bytesize
      is_over = taken == source.bytesize
      break outcome = :destination_buffer_full if spare && spare < (only_copies && !is_over ? 1 : 0)
      break outcome = :after_output if options[:after_output] && !pipeline.output.empty?

      # A byte seldom becomes more than eight.
      piece = source.byteslice(taken, options[:after_output] ? 1 : spare ? (spare / 8).clamp(1..) : source.bytesize)
      taken += piece.bytesize
      outcome = pipeline.run(piece, is_over && !options[:partial_input])
      outcome ||= options[:partial_input] ? :source_buffer_empty : :finished if is_over
    end
    rest = (Symbol === outcome ? "".b : pipeline.untouched).append_as_bytes(source.byteslice(taken..))
    source.replace(rest.force_encoding(source.encoding)) unless source.empty? && rest.empty?
    outcome
  end
end
