# The steps that text passes through when it is converted piece by piece. See `pipeline.rb`.
#
# A stage holds the bytes that it has been fed. `advance` moves what it can of them to `out`, and stops at the first
# problem, which it gives as `transcode_run` does. It keeps an unfinished character, unless the text `is_final`.
class << Primitive
  class Stage
    attr_reader :from, :to, :input

    def initialize(from, to)
      @from = from
      @to = to
      @input = "".b
      @offset = 0
    end

    def holds_input? = @offset < @input.bytesize
    def skip_to(offset) = @offset = offset
    def discard_read = (take_back(0).then { |rest| @input = rest } if @offset > 0)

    # Removes what is unread, but for its first `kept` bytes.
    def take_back(kept)
      rest = @input.byteslice((@offset + kept)..)
      @input = @input.byteslice(@offset, kept)
      @offset = 0
      rest
    end

    # The bytes for valid text that is to come next, and that did not pass through the earlier stages.
    def write(text) = text.encode(@to)
  end

  # From one encoding to another, by way of Unicode.
  class Recoding < Stage
    def advance(out, is_final, read_as = @from, written_as = @to)
      converted = String.new(encoding: written_as)
      problem = Primitive.transcode_run(@input, @offset, read_as, converted)
      out.append_as_bytes(converted)
      @offset = problem ? problem[1] : @input.bytesize
      problem unless problem && problem[0] == :incomplete_input && !is_final
    end
  end

  # From UTF8-MAC. The last letter waits, since its accent may be in the next piece.
  class Composing < Recoding
    def advance(out, is_final)
      return super if is_final

      waiting = @input.slice!([Primitive.mac_settled_length(@input), @offset].max..)
      super(out, false).tap { @input << waiting }
    end
  end

  # From UTF-16 or UTF-32, whose first character tells the byte order.
  class BomReading < Recoding
    def advance(out, is_final)
      return super(out, is_final, @order) if @order

      width = @from == Encoding::UTF_16 ? 2 : 4
      first = @input.byteslice(@offset, width)
      return ([:incomplete_input, @offset, first.size, 0] if is_final && !first.empty?) if first.size < width

      @order = Primitive.byte_orders(@from).find { |order| first == "\uFEFF".encode(order).b }
      return [:invalid_byte_sequence, @offset, width, 0] unless @order

      @offset += width
      advance(out, is_final)
    end
  end

  class BomWriting < Recoding
    def advance(out, is_final)
      converted = "".b
      problem = super(converted, is_final, @from, Primitive.byte_orders(@to).first)
      out.append_as_bytes(marked(converted))
      problem
    end

    def write(text) = marked(text.encode(Primitive.byte_orders(@to).first).b)

    def marked(bytes)
      return bytes if @has_begun || bytes.empty?

      @has_begun = true
      "\uFEFF".encode(Primitive.byte_orders(@to).first).b + bytes
    end
  end

  # Rewrites some ASCII characters, in any encoding that is compatible with ASCII.
  class Decorating < Stage
    def initialize(name)
      super(nil, nil)
      @name = name
      @rewrites = Primitive.decorator_rewrites(name)
    end

    def advance(out, is_final)
      bytes = take_back(0)
      is_quoting = @name == "xml_attr_quote"
      out << interrupt if is_quoting && (is_final || !bytes.empty?)
      # The next byte may make it CRLF.
      @input << bytes.slice!(-1) if !is_final && @rewrites.key?("\r") && bytes.end_with?("\r")
      out << Primitive.rewritten(bytes, @rewrites)
      out << '"' if is_quoting && is_final && !@has_closed
      @has_closed = is_final
      nil
    end

    # What must come out before text that goes past this stage.
    def interrupt
      return take_back(0).empty? ? "" : "\n" unless @name == "xml_attr_quote"

      @has_opened ? "" : @has_opened = '"'
    end
  end

  def rewritten(bytes, rewrites)
    rewrites.each_pair { |old, new| bytes = bytes.split(old, -1).join(new).b if bytes.include?(old) }
    bytes
  end

  def decorator_rewrites(name)
    case name
    when "universal_newline", "lf_newline" then { "\r\n" => "\n", "\r" => "\n" }
    when "crlf_newline" then { "\n" => "\r\n" }
    when "cr_newline" then { "\n" => "\r" }
    when "amp_escape" then { "&" => "&amp;" }
    when "xml_text_escape" then { "&" => "&amp;", "<" => "&lt;", ">" => "&gt;" }
    when "xml_attr_content_escape" then { **decorator_rewrites("xml_text_escape"), '"' => "&quot;", "'" => "&apos;" }
    when "xml_attr_quote" then {}
    end
  end
end
