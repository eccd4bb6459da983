# Always in lowest terms, with a positive denominator.
class Rational
  class << self
    undef_method :new, :allocate
  end

  attr_reader :numerator, :denominator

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

  def rational_round(rational, digits, mode)
    raise TypeError, "not an integer" unless Integer === digits
    return rounded_quotient(rational.numerator, rational.denominator, mode) if digits == 0

    scale = 10**digits.abs
    return rounded_quotient(rational.numerator, rational.denominator * scale, mode) * scale if digits < 0

    Primitive.rational(rounded_quotient(rational.numerator * scale, rational.denominator, mode), scale)
  end
end
