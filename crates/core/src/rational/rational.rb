# Always in lowest terms, with a positive denominator.
class Rational
  class << self
    undef_method :new, :allocate
  end

  attr_reader :numerator, :denominator

  def +(other)
    case other
    when Rational then Primitive.rational_sum(@numerator, @denominator, other.numerator, other.denominator)
    when Integer then Primitive.rational_in_lowest_terms(@numerator + other * @denominator, @denominator)
    when Float then to_f + other
    else Primitive.coerce_binary(self, :+, other)
    end
  end

  def -(other)
    case other
    when Rational then Primitive.rational_sum(@numerator, @denominator, -other.numerator, other.denominator)
    when Integer then Primitive.rational_in_lowest_terms(@numerator - other * @denominator, @denominator)
    when Float then to_f - other
    else Primitive.coerce_binary(self, :-, other)
    end
  end

  def *(other)
    case other
    when Rational, Integer then Primitive.rational_product(@numerator, @denominator, other.numerator, other.denominator)
    when Float then to_f * other
    else Primitive.coerce_binary(self, :*, other)
    end
  end

  def /(other)
    case other
    when Rational, Integer
      raise ZeroDivisionError, "divided by 0" if other.numerator == 0

      sign = other.numerator <=> 0
      Primitive.rational_product(@numerator, @denominator, other.denominator * sign, other.numerator * sign)
    when Float then to_f / other
    else Primitive.coerce_binary(self, :/, other)
    end
  end
  alias quo /

  def **(other)
    other = other.numerator if Rational === other && other.denominator == 1
    case other
    when Integer
      base = other < 0 ? Primitive.rational(@denominator, @numerator) : self
      Primitive.rational_in_lowest_terms(base.numerator**other.abs, base.denominator**other.abs)
    when Rational
      raise ZeroDivisionError, "divided by 0" if @numerator == 0 && other < 0

      @denominator == 1 && (@numerator == 0 || @numerator == 1) ? self : to_f**other.to_f
    when Float then to_f**other
    else Primitive.coerce_binary(self, :**, other)
    end
  end

  def fdiv(other)
    return to_f / 0.0 if other == 0

    quotient = self / other
    Complex === quotient ? quotient : quotient.to_f
  end

  def <=>(other)
    case other
    when Rational, Integer then @numerator * other.denominator <=> other.numerator * @denominator
    when Float then to_f <=> other
    else Primitive.coerce_compare(self, other)
    end
  end

  def ==(other)
    case other
    when Rational, Integer then @numerator == other.numerator && @denominator == other.denominator
    when Float then to_f == other # rubocop:disable Lint/FloatComparison -- CRuby compares them so
    else other == self ? true : false
    end
  end

  def coerce(other)
    case other
    when Integer, Rational then [other.to_r, self]
    when Float then [other, to_f]
    when Complex
      Primitive.exact_zero?(other.imaginary) ? [Rational(other.real), self] : [other, Primitive.complex(self, 0)]
    else raise TypeError, "#{Primitive.class_name(other)} can't be coerced into Rational"
    end
  end

  def -@ = Primitive.rational_in_lowest_terms(-@numerator, @denominator)
  def abs = @numerator < 0 ? -self : self
  alias magnitude abs
  def positive? = @numerator > 0
  def negative? = @numerator < 0
  def hash = Primitive.hash_parts(self, [@numerator, @denominator])

  def floor(digits = 0) = 0.equal?(digits) ? @numerator / @denominator : Primitive.rational_round(self, digits, :floor)
  def ceil(digits = 0) = 0.equal?(digits) ? @numerator.ceildiv(@denominator) : -(-self).floor(digits)
  def truncate(digits = 0) = Primitive.rational_round(self, digits, @numerator < 0 ? :ceil : :floor)
  def round(digits = 0, half: nil) = Primitive.rational_round(self, digits, Primitive.rounding_mode(half))

  def to_i = @numerator < 0 ? -(-@numerator / @denominator) : @numerator / @denominator
  def to_f = Primitive.integer_ratio(@numerator, @denominator)
  def to_r = self
  def to_s = Primitive.array_join([@numerator, "/", @denominator], nil)
  def inspect = "(#{self})".force_encoding(Encoding::US_ASCII)

  def rationalize(tolerance = (exact = true))
    return self if exact || (tolerance = tolerance.abs.to_r) == 0

    simplest = Primitive.simplest_between(abs - tolerance, abs + tolerance)
    @numerator < 0 ? -simplest : simplest
  end

  private

  def marshal_dump = [@numerator, @denominator]
end

class << Primitive
  def exact_zero?(number) = !(Float === number) && number == 0
  def integer_if_whole(number) = Rational === number && number.denominator == 1 ? number.numerator : number

  # These cancel before they multiply, which keeps the greatest common divisors small.
  def rational_sum(a, b, c, d)
    common = Primitive.integer_gcd(b, d)
    numerator = a * (d / common) + c * (b / common)
    divisor = Primitive.integer_gcd(numerator, common)
    Primitive.rational_in_lowest_terms(numerator / divisor, b / common * (d / divisor))
  end

  def rational_product(a, b, c, d)
    first = Primitive.integer_gcd(a, d)
    second = Primitive.integer_gcd(c, b)
    Primitive.rational_in_lowest_terms(a / first * (c / second), b / second * (d / first))
  end

  def rational_round(rational, digits, mode)
    raise TypeError, "not an integer" unless Integer === digits

    scale = 10**digits
    scaled = rational * scale
    rounded = rounded_quotient(scaled.numerator, scaled.denominator, mode).to_r / scale
    digits > 0 ? rounded : rounded.to_i
  end

  # Expands both bounds as continued fractions until a whole number lies between them.
  def simplest_between(low, high)
    numerator, denominator, previous_numerator, previous_denominator = 1, 0, 0, 1
    while (term = low.ceil) >= high
      term -= 1
      numerator, previous_numerator = term * numerator + previous_numerator, numerator
      denominator, previous_denominator = term * denominator + previous_denominator, denominator
      low, high = 1 / (high - term), 1 / (low - term)
    end
    Primitive.rational(term * numerator + previous_numerator, term * denominator + previous_denominator)
  end
end
