class BigDecimal
  def quo(other, digits = 0) = div(other, digits)

  def div(other, digits = nil)
    return operate(:div, other) { |operand| floor_division(operand)[0].to_i } if digits.nil?

    quotient(other, digits)
  end

  def divmod(other) = operate(:divmod, other) { |operand| floor_division(operand).then { |whole, rest| [whole.to_i, rest] } }
  def %(other) = operate(:%, other) { |operand| floor_division(operand)[1] }
  alias modulo %

  def remainder(other)
    operate(:remainder, other) do |operand|
      raise ZeroDivisionError, "divided by 0" if operand.zero? && !nan?
      next Primitive.decimal_special(Float::NAN) if !finite? || operand.nan?
      next self if operand.infinite? || zero?

      dividend, divisor, power = Primitive.decimal_aligned(self, operand)
      Primitive.decimal(dividend.remainder(divisor), power)
    end
  end

  def fix = truncate(0)
  def frac = exponent <= 0 ? self : Primitive.decimal_sum(self, -fix)

  protected

  def significant(digits) = Primitive.decimal_significant(self, digits)
  def product(other) = Primitive.decimal_product(self, other)

  private

  def operate(operator, other)
    operand = Primitive.decimal_operand(other, self)
    operand ? yield(operand) : Primitive.decimal_coerce(self, operator, other)
  end

  def floor_division(other)
    return [Primitive.decimal_special(Float::NAN)] * 2 if nan? || other.nan? || (infinite? && other.infinite?)
    raise ZeroDivisionError, "divided by 0" if other.zero?
    return [Primitive.decimal_special(@proxy * other.proxy), Primitive.decimal_special(Float::NAN)] if infinite?
    return [BigDecimal(0), self] if zero?
    return @proxy * other.proxy < 0 ? [BigDecimal(-1), other] : [BigDecimal(0), self] if other.infinite?

    dividend, divisor, power = Primitive.decimal_aligned(self, other)
    whole, rest = dividend.divmod(divisor)
    [Primitive.decimal(whole, 0), Primitive.decimal(rest, power)]
  end
end

class << Primitive
  def decimal_coerce(number, operator, other)
    raise TypeError, "#{describe(other)} can't be coerced into BigDecimal" unless other.respond_to?(:coerce)

    other.coerce(number).reduce(operator)
  end

  # With what is no BigDecimal, Integer or Float.
  def decimal_compare(number, operator, other)
    return number.finite? ? number.to_r.__send__(operator, other) : number.__send__(operator, 0) if Rational === other

    answer = other.coerce(number).reduce(operator) if other.respond_to?(:coerce)
    return answer ? true : false if operator == :==

    answer.nil? && operator != :<=> ? ordering(nil, number, other) : answer
  end
end
