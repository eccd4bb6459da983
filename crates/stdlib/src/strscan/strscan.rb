Primitive.strscan_define_class

# A position in a String, moved on by matching.
class StringScanner
  class Error < StandardError; end

  Version = "3.1.6".freeze
  Id = "$Id$".freeze

  def self.must_C_version = self

  def initialize(string, options = nil)
    @string = Primitive.to_str(string)
    @cursor = Primitive.strscan_cursor(Hash === options && options[:fixed_anchor])
    @pattern = nil
    @fixed_anchor = Hash === options && options[:fixed_anchor] ? true : false
  end

  def initialize_copy(original)
    unless StringScanner === original
      raise TypeError, "wrong argument type #{Primitive.describe(original)} (expected StringScanner)"
    end

    @string = Primitive.strscan_string(original)
    @cursor = Primitive.strscan_copy_cursor(original)
    @pattern = Primitive.ivar(original, :pattern)
    @fixed_anchor = Primitive.ivar(original, :fixed_anchor)
    self
  end

  def string = Primitive.strscan_string(self)
  def fixed_anchor? = @fixed_anchor

  def string=(string)
    @string = Primitive.to_str(string)
    @cursor = Primitive.strscan_cursor(@fixed_anchor)
  end

  def concat(more)
    Primitive.strscan_string(self) << Primitive.to_str(more)
    self
  end
  alias << concat

  def pos=(position)
    position = Primitive.to_long(position)
    size = Primitive.strscan_string(self).bytesize
    position += size if position < 0
    raise RangeError, "index out of range" if position < 0 || position > size

    Primitive.strscan_move(self, position)
  end
  alias pointer pos
  alias pointer= pos=

  def reset = Primitive.strscan_jump(self, 0)
  def terminate = Primitive.strscan_jump(self, Primitive.strscan_string(self).bytesize)

  def unscan
    raise Error, "unscan error: previous match record not exist" unless matched?

    Primitive.strscan_jump(self, Primitive.strscan_previous(self))
  end

  def beginning_of_line?
    position = pos
    position == 0 || @string.getbyte(position - 1) == 10 if position <= @string.bytesize
  end
  alias bol? beginning_of_line?

  def rest? = !eos?
  def rest_size = eos? ? 0 : @string.bytesize - pos
  def rest = eos? ? @string.byteslice(0, 0) : @string.byteslice(pos, @string.bytesize)

  def peek(length)
    length = Primitive.to_long(length)
    return @string.byteslice(0, 0) if eos?

    @string.byteslice(pos, length) or raise ArgumentError, "negative string size (or size too big)"
  end

  def scan_integer(base: 10)
    raise ArgumentError, "Unsupported integer base: #{base.inspect}, expected 10 or 16" unless base == 10 || base == 16

    encoding = Primitive.strscan_string(self).encoding
    raise Encoding::CompatibilityError, "ASCII incompatible encoding: #{encoding}" unless encoding.ascii_compatible?

    scan(base == 10 ? /[+-]?\d+/ : /[+-]?(?:0x)?\h+/)&.to_i(base)
  end

  def matched? = Primitive.strscan_size(self) > 0
  def matched = Primitive.strscan_group(self, 0)
  def size = Primitive.strscan_size(self).nonzero?
  def captures = (Array.new(size - 1) { |index| Primitive.strscan_group(self, index + 1) } if matched?)
  def values_at(*groups) = (groups.map { |group| self[group] } if matched?)
  def named_captures = Regexp === @pattern ? @pattern.names.to_h { |name| [name, self[name]] } : {}

  def inspect
    name = Primitive.class_name(self)
    return "#<#{name} >" unless @string
    return "#<#{name} fin>" if eos?

    after = (peek(5).b + (rest_size > 5 ? "..." : "")).dump
    before = ((pos > 5 ? "..." : "") + @string.byteslice([pos - 5, 0].max...pos).b).dump
    "#<#{name} #{pos}/#{@string.bytesize} #{"#{before} " if pos > 0}@ #{after}>"
  end
end

ScanError = StringScanner::Error unless defined?(ScanError)

class << Primitive
  def strscan_jump(scanner, position)
    Primitive.strscan_move(scanner, position)
    Primitive.strscan_forget(scanner)
    scanner
  end
end
