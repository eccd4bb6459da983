# Making and comparing Regexps.
class Regexp
  class << self
    alias quote escape
    def compile(...) = new(...)
    def timeout = Primitive.ivar(Primitive, :regexp_default_timeout)

    def timeout=(seconds)
      Primitive.regexp_set_default_timeout(Primitive.regexp_to_timeout(seconds))
    end

    def last_match(group = (whole = true))
      whole ? Primitive.last_match : Primitive.match_group(Primitive.last_match, group)
    end

    def linear_time?(source, options = nil, timeout: nil)
      Primitive.regexp_linear?(Primitive.is_a?(source, Regexp) && options.nil? ? source : Regexp.new(source, options, timeout:))
    end

    def try_convert(object)
      return object if Primitive.is_a?(object, Regexp)
      return unless Primitive.responds_to?(object, :to_regexp)

      regexp = object.to_regexp
      return regexp if regexp.nil? || Primitive.is_a?(regexp, Regexp)

      name = Primitive.class_name(object)
      raise TypeError, "can't convert #{name} to Regexp (#{name}#to_regexp gives #{Primitive.class_name(regexp)})"
    end

    def union(*patterns)
      patterns = Primitive.try_ary(patterns[0]) || patterns if patterns.size == 1
      return Regexp.new("(?!)") if patterns.empty?
      return Regexp.try_convert(patterns[0]) || Regexp.new(Regexp.escape(patterns[0])) if patterns.size == 1

      Primitive.regexp_union(patterns)
    end
  end

  def initialize(source, options = nil, timeout: nil)
    if Primitive.is_a?(source, Regexp)
      Primitive.warn("flags ignored") unless options.nil?
      options = source.options
      source = source.source
    end
    options = Primitive.regexp_to_options(options)
    Primitive.regexp_initialize(self, Primitive.to_str(source), options, Primitive.regexp_to_timeout(timeout))
  end

  def initialize_copy(other)
    return self if equal?(other)
    raise TypeError, "initialize_copy should take same class object" unless Primitive.is_a?(other, Regexp)

    Primitive.regexp_initialize(self, other.source, other.options, other.timeout)
  end

  def ==(other)
    return true if equal?(other)

    Primitive.is_a?(other, Regexp) && source == other.source && encoding == other.encoding &&
      (options ^ other.options) & ~NOENCODING == 0
  end
  alias eql? ==

  def hash = [source, options & (IGNORECASE | EXTENDED | MULTILINE)].hash
  def casefold? = options & IGNORECASE != 0
  def fixed_encoding? = Primitive.regexp_fixed?(self)
  def names = named_captures.keys.map(&:dup)
  def timeout = Primitive.regexp_timeout(self)

  def ~
    line = Primitive.last_line
    Primitive.is_a?(line, String) ? self =~ line : Primitive.set_last_match(nil)
  end
end

class << Primitive
  def match_yield(match) = yield(match)

  def regexp_to_timeout(value)
    return if value.nil?

    seconds = Primitive.to_float(value)
    raise ArgumentError, "invalid timeout: #{value}" unless seconds > 0

    [seconds, 18_446_744_073.709553].min
  end

  def regexp_to_options(options)
    return options & 0xff if Primitive.is_a?(options, Integer)
    return 0 unless options

    if (letters = Primitive.try_str(options))
      raise ArgumentError, "unknown regexp option: #{letters}" unless letters.delete("imx").empty?

      return letters.chars.uniq.sum { |letter| 1 << "ixm".index(letter) }
    end
    Primitive.warn_verbose("expected true or false as ignorecase: #{Primitive.inspect(options)}") unless options == true
    Regexp::IGNORECASE
  end

  def regexp_union(patterns)
    fixed = nil
    ascii = false
    sources = patterns.map do |pattern|
      regexp = Regexp.try_convert(pattern)
      source =
        if regexp
          Primitive.regexp_as_group(regexp)
        else
          Regexp.escape(Primitive.is_a?(pattern, Symbol) ? pattern : Primitive.to_str(pattern))
        end
      if regexp ? !regexp.fixed_encoding? : source.ascii_only?
        ascii = true
      elsif (fixed ||= source.encoding) != source.encoding
        raise ArgumentError, "incompatible encodings: #{encoding_shown(fixed)} and #{encoding_shown(source.encoding)}"
      end
      raise ArgumentError, "ASCII incompatible encoding: #{fixed}" if ascii && fixed && !fixed.ascii_compatible?

      source.b
    end
    source = sources.join("|".encode(fixed || Encoding::BINARY).b).force_encoding(fixed || Encoding::US_ASCII)
    Regexp.new(source, fixed && !fixed.ascii_compatible? ? Regexp::FIXEDENCODING : 0)
  end
end
