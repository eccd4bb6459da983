class Float
  RADIX = 2
  MANT_DIG = 53
  DIG = 15
  MIN_EXP = -1021
  MAX_EXP = 1024
  MIN_10_EXP = -307
  MAX_10_EXP = 308

  class << self
    undef_method :new
  end

  def coerce(other) = [Primitive.convert_to_float(other), self]

  def arg
    return self if nan?

    Primitive.float_sign_bit?(self) ? Math::PI : 0
  end
  alias angle arg
  alias phase arg

  def numerator = finite? ? to_r.numerator : self
  def denominator = finite? ? to_r.denominator : 1

  def to_r
    mantissa, exponent = Primitive.float_parts(self)
    return Primitive.rational_in_lowest_terms(to_i, 1) if exponent >= 0 || mantissa == 0

    twos = (mantissa & -mantissa).bit_length - 1
    twos = -exponent if twos > -exponent
    Primitive.rational_in_lowest_terms(mantissa >> twos, 1 << (-exponent - twos))
  end

  def rationalize(tolerance = (implied = true))
    return to_r.rationalize(tolerance) unless implied

    mantissa, exponent = Primitive.float_parts(self)
    return to_r if mantissa == 0 || exponent >= 0

    # Every number within half a unit of the last place reads as this Float.
    to_r.rationalize(Primitive.rational(1, 1 << (1 - exponent)))
  end
end

class << Primitive
  def float_round_exactly(float, digits, mode) = rational_round(float.to_r, digits, mode).to_f
end
