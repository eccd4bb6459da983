class BigDecimal
  def sqrt(digits)
    digits = Primitive.decimal_count(digits, "Negative precision for sqrt")
    raise FloatDomainError, "sqrt of 'NaN'(Not a Number)" if nan?
    raise FloatDomainError, "sqrt of negative value" if @proxy < 0
    return self if @units == 0

    digits = [@size + 16, Primitive.decimal_limit.nonzero?].compact.min if digits == 0
    shift = (2 * (digits + 2)) + (@power % 2)
    square = @units * (10**shift)
    root = Integer.sqrt(square)
    Primitive.decimal((root * 10) + (square <=> root * root), ((@power - shift) / 2) - 1).significant(digits)
  end

  def **(other)
    return power(other) if Primitive.decimal_operand(other, self) || !other.respond_to?(:coerce)

    other.coerce(self).reduce(:**)
  end

  def power(other, digits = nil)
    digits = Primitive.decimal_count(digits || 0, "Negative precision for power")
    other = Primitive.decimal_operand(other, self, digits) or
      raise TypeError, "wrong argument type #{Primitive.describe(other)} (expected scalar Numeric)"
    return Primitive.decimal_special(Float::NAN) if nan? || other.nan?
    return BigDecimal(1) if other.zero?

    is_whole = other.finite? && other.ten_power >= 0
    # `abs` of an infinity may be trapped.
    magnitude = @units == 0 ? @proxy.abs : abs
    if (@units == 0 || other.infinite?) && magnitude != 1 && (magnitude > 1) != (other > 0)
      return Primitive.decimal_special(infinite? && sign < 0 && is_whole && other.to_i.odd? ? -0.0 : 0.0)
    end
    raise Math::DomainError, "Computation results in complex number" if @proxy < 0 && !is_whole

    direction = sign < 0 && is_whole && other.ten_power == 0 && other.units.odd? ? -1 : 1
    return BigDecimal(direction) if magnitude == 1
    return Primitive.decimal_special(direction * Float::INFINITY) if @units == 0 || other.infinite?

    digits = Primitive.decimal_limit if digits == 0
    return whole_power(other.to_i, digits) if is_whole && (digits == 0 || other.exponent < 4)

    digits = [@size, other.n_significant_digits, 16].max + 16 if digits == 0
    working = digits + 20 + [other.exponent, 0].max + exponent.to_s.size
    BigMath.exp(BigMath.log(abs, working).product(other), digits + 16).product(BigDecimal(direction)).significant(digits)
  end

  private

  def whole_power(count, digits)
    result = Primitive.decimal(@units**count.abs, @power * count.abs)
    count < 0 ? BigDecimal(1).div(result, digits) : result.significant(digits)
  end
end

module BigMath
  module_function

  def log(number, digits)
    raise Math::DomainError, "Complex argument for BigMath.log" if Complex === number

    number, digits = Primitive.decimal_math_arguments(number, digits, "log")
    raise Math::DomainError, "Negative argument for log" if number < 0
    return Primitive.decimal_special(-Float::INFINITY) if number.zero?
    return number unless number.finite?

    # Near 1, as many digits cancel as the number has.
    places = digits + number.n_significant_digits + number.exponent.to_s.size + 20
    one = 10**places
    mantissa = number.split[1].to_i * (10**(places - number.n_significant_digits))
    total = Primitive.decimal_fixed_log(mantissa, one) + (number.exponent * Primitive.decimal_fixed_log(10 * one, one))
    number == 1 ? BigDecimal(0) : Primitive.decimal(total, -places).mult(1, digits)
  end

  def exp(number, digits)
    number, digits = Primitive.decimal_math_arguments(number, digits, "exp")
    return number if number.nan?
    return Primitive.decimal_special(number > 0 ? Float::INFINITY : 0.0) if number.infinite? || number.exponent > 21

    places = digits + 45
    one = 10**places
    tens, rest = (number.truncate(places).to_r * one).to_i.divmod(Primitive.decimal_fixed_log(10 * one, one))
    total = term = one
    index = 0
    total += term = term * rest / (one * (index += 1)) until term == 0
    Primitive.decimal(total, tens - places).mult(1, digits)
  end
end

class << Primitive
  def decimal_math_arguments(number, digits, function)
    digits = decimal_count(digits, "Zero or negative precision for #{function}", 1)
    operand = decimal_operand(number, BigDecimal(0), digits + 16)
    [operand || raise(ArgumentError, "#{number.inspect} can't be coerced into BigDecimal"), digits]
  end

  # The logarithm in fixed point. Square roots bring the number near 1, where the series of atanh is quick.
  def decimal_fixed_log(number, one)
    8.times { number = Integer.sqrt(number * one) }
    term = (number - one).abs * one / (number + one)
    square = term * term / one
    total = 0
    odd = -1
    until term == 0
      total += term / (odd += 2)
      term = term * square / one
      Primitive.interrupt_point
    end
    total * (number < one ? -512 : 512)
  end
end
