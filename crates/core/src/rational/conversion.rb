# Converting other values, and text, to Rational.
module Kernel
  def Rational(numerator, denominator = (single = true), exception: true)
    plain = Integer === numerator && Integer === denominator && denominator != 0
    return Primitive.rational(numerator, denominator) if plain
    return Primitive.rational_in_lowest_terms(numerator, 1) if single && true == exception && Integer === numerator
    return Primitive.rational_from_text(numerator) if single && true == exception && String === numerator

    Primitive.converting(exception) do
      raise TypeError, "can't convert nil into Rational" if nil == numerator || (!single && nil == denominator)

      single ? Primitive.convert_to_rational(numerator) : Primitive.convert_to_quotient(numerator, denominator)
    end
  end
  module_function :Rational
end

class String
  def to_r = Primitive.parse_rational(self, false) || Primitive.rational(0, 1)
end

class << Primitive
  # Matches without disturbing the program's `$~`.
  def quiet_match(pattern, text)
    outer_match = Primitive.last_match
    match = pattern.match(text)
    Primitive.set_last_match(outer_match)
    match
  end

  def rational_from_text(text) = parse_rational(text, true) || invalid_number(text, "convert")

  # An argument of `Rational()`, as an Integer or Rational if it plainly is one.
  def rational_operand(value)
    value = value.real if Complex === value && exact_zero?(value.imaginary)
    return value.to_r if Float === value
    return value if Numeric === value

    integer = begin
      try_int(value) unless Primitive.responds_to?(value, :to_r)
    rescue StandardError
      nil
    end
    integer || ((text = Primitive.try_str(value)) ? rational_from_text(text) : value)
  end

  def convert_to_rational(value) = convert_explicitly(rational_operand(value), Rational, :to_r)

  def convert_to_quotient(numerator, denominator)
    numerator, denominator = [numerator, denominator].map do |value|
      value = rational_operand(value)
      Numeric === value ? value : convert_explicitly(value, Rational, :to_r)
    end
    numerator = begin
      convert_explicitly(numerator, Rational, :to_r)
    rescue StandardError
      numerator
    end
    numerator / denominator
  end
end
