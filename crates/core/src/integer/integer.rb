class Integer
  class << self
    undef_method :new

    def try_convert(value)
      return value if Integer === value
      return unless Primitive.responds_to?(value, :to_int)

      result = value.__send__(:to_int)
      Integer === result || nil == result ? result : Primitive.conversion_mismatch(value, Integer, :to_int, result)
    end
  end

  def times
    return Primitive.enumerator(self, :times) { self < 0 ? 0 : self } unless block_given?

    index = 0
    while index < self
      yield index
      index += 1
      Primitive.interrupt_point
    end
    self
  end

  def upto(limit)
    return Primitive.enumerator(self, :upto, limit) { Primitive.integer_span(self, limit, 1) } unless block_given?

    number = self
    until number > limit
      yield number
      number += 1
      Primitive.interrupt_point
    end
    self
  end

  def downto(limit)
    return Primitive.enumerator(self, :downto, limit) { Primitive.integer_span(self, limit, -1) } unless block_given?

    number = self
    until number < limit
      yield number
      number -= 1
      Primitive.interrupt_point
    end
    self
  end

  def succ = self + 1
  alias next succ
  def pred = self - 1
  def integer? = true
  def numerator = self
  def denominator = 1
  def to_r = Primitive.rational_in_lowest_terms(self, 1)
  def rationalize(_tolerance = nil) = Primitive.rational_in_lowest_terms(self, 1)
  def ceildiv(other) = -div(0 - other)
  def gcdlcm(other) = [gcd(other), lcm(other)]
  def allbits?(mask) = self & (mask = Primitive.to_int(mask)) == mask
  def anybits?(mask) = self & Primitive.to_int(mask) != 0
  def nobits?(mask) = self & Primitive.to_int(mask) == 0

  def lcm(other)
    divisor = Primitive.integer_gcd(self, other)
    divisor == 0 ? 0 : (self / divisor * other).abs
  end

  def coerce(other)
    Integer === other ? [other, self] : [Primitive.convert_to_float(other), to_f]
  end

  def remainder(other)
    return super unless Integer === other

    modulus = self % other
    modulus != 0 && (self < 0) != (other < 0) ? modulus - other : modulus
  end

  def digits(base = 10)
    base = Primitive.to_int(base)
    raise ArgumentError, base < 0 ? "negative radix" : "invalid radix #{base}" if base < 2
    raise Math::DomainError, "out of domain" if self < 0

    Primitive.integer_digits(self, base)
  end

  def floor(digits = 0) = Primitive.integer_round(self, digits, :floor)
  def ceil(digits = 0) = Primitive.integer_round(self, digits, :ceil)
  def truncate(digits = 0) = Primitive.integer_round(self, digits, self < 0 ? :ceil : :floor)
  def round(digits = 0, half: nil) = Primitive.integer_round(self, digits, Primitive.rounding_mode(half))
end

class << Primitive
  def integer_span(first, limit, stride)
    comparison_failed(first, limit) unless Numeric === limit
    step_count(first, limit, stride, false)
  end

  def integer_round(integer, digits, mode)
    digits = Primitive.to_int32(digits)
    return integer if digits >= 0

    # A unit far above the number need not be computed when the answer is zero.
    outward = (mode == :floor && integer < 0) || (mode == :ceil && integer > 0)
    return 0 if -digits > integer.bit_length && !outward

    unit = 10**-digits
    rounded_quotient(integer, unit, mode) * unit
  end

  # `denominator` is positive. `mode` is :floor, :ceil, or where a half goes: :up, :down or :even.
  def rounded_quotient(numerator, denominator, mode)
    below, rest = numerator.divmod(denominator)
    return below if rest == 0 || mode == :floor
    return below + 1 if mode == :ceil
    return rest * 2 < denominator ? below : below + 1 if rest * 2 != denominator

    (mode == :even ? below.odd? : (mode == :up) == (numerator > 0)) ? below + 1 : below
  end

  def integer_bit_field(integer, first, length)
    shifted = integer >> first
    return shifted if length < 0 || (shifted >= 0 && length >= shifted.bit_length)

    shifted & ((1 << length) - 1)
  end

  def integer_bit_range(integer, range)
    first = range.begin
    last = range.end
    [first, last].each { |bound| Primitive.to_int(bound) if Float === bound }
    if nil == first
      return 0 if last < 0 || integer_bit_field(integer, 0, range.exclude_end? ? last : last + 1) == 0

      raise ArgumentError, "The beginless range for Integer#[] results in infinity"
    end
    return integer >> first if nil == last || last < first

    integer_bit_field(integer, first, last - first + (range.exclude_end? ? 0 : 1))
  end
end
