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

    def asciicompat_encoding(name)
      encoding = Primitive.encoding_lookup(name)
      return if encoding.nil? || encoding.ascii_compatible?

      if encoding.name.start_with?("UTF-16", "UTF-32")
        Encoding::UTF_8
      else
        (Encoding::STATELESS_ISO_2022_JP if encoding == Encoding::ISO_2022_JP)
      end
    end
  end

  attr_reader :source_encoding, :destination_encoding, :last_error

  def initialize(from, to, flags = nil, **options)
    @source_encoding = Primitive.transcode_end(from)
    @destination_encoding = Primitive.transcode_end(to)
    Primitive.transcode_check_path(@source_encoding, @destination_encoding)
    # These differ from the above where a BOM tells the byte order.
    @read_as = @source_encoding unless Primitive.byte_orders(@source_encoding)
    @written_as = Primitive.byte_orders(@destination_encoding)&.first || @destination_encoding
    @owes_bom = @written_as != @destination_encoding
    if @source_encoding == @destination_encoding
      raise Encoding::ConverterNotFoundError, "code converter not found (#{from} to #{to})"
    end

    @options = flags ? Primitive.try_hash(flags)&.dup || Primitive.converter_options(Primitive.to_long(flags)) : options
    Primitive.transcode_check_options(@options)
    self.replacement = @options[:replace] unless @options[:replace].nil?
    @input = "".b
    @output = "".b
    @read_again = 0
    @state = :source_buffer_empty
  end

  def inspect = "#<#{self.class}: #{@source_encoding} to #{@destination_encoding}>"

  def ==(other)
    Primitive.is_a?(other, Encoding::Converter) && convpath == other.convpath &&
      @options == Primitive.ivar(other, :options)
  end

  def convpath
    newline = Primitive.transcode_newline(@options)
    steps = [@source_encoding, Encoding::UTF_8, @destination_encoding].uniq.each_cons(2).to_a
    newline ? [*steps, "#{newline}_newline"] : steps
  end

  def replacement
    @options[:replace]&.dup ||
      (@destination_encoding.name.start_with?("UTF") ? +"\uFFFD" : "?".encode(Encoding::US_ASCII))
  end

  def replacement=(text)
    text = Primitive.to_str(text)
    text.encode(@written_as)
    @options[:replace] = text.dup
  end

  def convert(text)
    raise ArgumentError, "converter already finished" if @state == :finished

    output = +""
    primitive_convert(Primitive.to_str(text).dup, output, nil, nil, partial_input: true)
    @last_error ? raise(@last_error) : output
  end

  def finish
    output = +""
    primitive_convert(nil, output)
    @last_error ? raise(@last_error) : output
  end

  def insert_output(text)
    Primitive.converter_emit(self, Primitive.to_str(text).encode(@written_as))
    nil
  end

  def putback(limit = nil)
    count = [@read_again, limit].compact.min
    @read_again -= count
    @input.slice!(@read_again, count).force_encoding(@source_encoding)
  end

  def primitive_errinfo
    error = @last_error or return [@state, nil, nil, nil, nil]

    bytes = @state == :undefined_conversion ? [error.error_char, ""] : [error.error_bytes, error.readagain_bytes || ""]
    [@state, error.source_encoding_name, error.destination_encoding_name, *bytes.map(&:b)]
  end

  def primitive_convert(source, destination, offset = nil, size = nil, flags = nil, **options)
    options = Primitive.try_hash(flags) || options
    partial_input = Primitive.is_a?(flags, Integer) ? flags & PARTIAL_INPUT != 0 : options[:partial_input]
    destination = Primitive.io_out_buffer(destination)
    offset = offset.nil? ? destination.bytesize : Primitive.io_length(offset, "negative output_byteoffset")
    size &&= Primitive.io_length(size, "negative output_bytesize")
    raise ArgumentError, "output_byteoffset too big" if offset > destination.bytesize

    @state = Primitive.converter_run(self, source.nil? ? +"" : Primitive.to_str(source), partial_input)
    destination.replace(destination.byteslice(0, offset).append_as_bytes(@output.slice!(0, size || @output.bytesize)))
    destination.force_encoding(@destination_encoding)
    @output.empty? || @last_error ? @state : @state = :destination_buffer_full
  end
end

class << Primitive
  def converter_options(flags)
    meanings = {
      Encoding::Converter::INVALID_REPLACE => { invalid: :replace },
      Encoding::Converter::UNDEF_REPLACE => { undef: :replace },
      Encoding::Converter::UNIVERSAL_NEWLINE_DECORATOR => { newline: :universal },
      Encoding::Converter::XML_TEXT_DECORATOR => { xml: :text },
      Encoding::Converter::CRLF_NEWLINE_DECORATOR => { newline: :crlf },
      Encoding::Converter::CR_NEWLINE_DECORATOR => { newline: :cr }
    }
    {}.merge(*meanings.filter_map { |flag, option| option if flags & flag != 0 })
  end

  def converter_emit(converter, text)
    output = Primitive.ivar(converter, :output)
    if Primitive.ivar(converter, :owes_bom) && !text.empty?
      output.append_as_bytes("\uFEFF".encode(text.encoding))
      Primitive.set_ivar(converter, :owes_bom, false)
    end
    output.append_as_bytes(text)
  end

  # Learns the byte order from the first character. Gives the converter's state if it cannot go on.
  def converter_take_bom(converter, source, is_partial)
    input = Primitive.ivar(converter, :input)
    from = converter.source_encoding
    width = from == Encoding::UTF_16 ? 2 : 4
    taken = source.byteslice(0, width - input.size)
    source.replace(source.byteslice(taken.bytesize..)) unless taken.empty?
    input.append_as_bytes(taken)
    Primitive.set_ivar(converter, :last_error, nil)
    return is_partial ? :source_buffer_empty : :finished if input.empty? || (is_partial && input.size < width)

    first = input.slice!(0, width)
    return if Primitive.set_ivar(converter, :read_as, byte_order_of(first, from))

    problem = [first.size < width ? :incomplete_input : :invalid_byte_sequence, 0, first.size, 0]
    Primitive.set_ivar(converter, :last_error, transcode_error(first, from, converter.destination_encoding, problem))
    problem[0]
  end

  # Moves text from the converter's input and `source` to its output, up to the first problem that no option repairs.
  # What follows that problem is left in `source`.
  def converter_run(converter, source, is_partial)
    stopped = converter_take_bom(converter, source, is_partial) unless Primitive.ivar(converter, :read_as)
    return stopped if stopped

    input, options, from, to = %i[input options read_as written_as].map { |name| Primitive.ivar(converter, name) }
    text = input + transcode_decorate(source.dup.force_encoding(from), options).b
    converted = String.new(encoding: to)
    offset = 0
    while (problem = Primitive.transcode_run(text, offset, from, converted))
      kind, start, length, read_again = problem
      waits = kind == :incomplete_input && is_partial
      repair = !waits && transcode_repair(text, to, options, problem) or break
      converted.append_as_bytes(repair)
      offset = start + length
    end
    converter_emit(converter, converted)
    failed = problem && !waits
    read_again = 0 unless failed && kind == :invalid_byte_sequence
    input.replace(failed ? text[start + length, read_again] : text[(waits ? start : text.size)..])
    unless source.empty?
      source.replace(text[(failed ? start + length + read_again : text.size)..].force_encoding(source.encoding))
    end
    Primitive.set_ivar(converter, :read_again, read_again)
    Primitive.set_ivar(converter, :last_error, failed ? transcode_error(text, from, to, problem) : nil)
    return kind if failed

    is_partial ? :source_buffer_empty : :finished
  end
end
