class BigDecimal
  def +(other) = operate(:+, other) { |operand| sum(operand, Primitive.decimal_limit) }
  def -(other) = operate(:-, other) { |operand| sum(-operand, Primitive.decimal_limit) }
  def *(other) = operate(:*, other) { |operand| product(operand).significant(Primitive.decimal_limit) }
  def /(other) = operate(:/, other) { |operand| quotient(operand, 0) }
  def quo(other, digits = 0) = div(other, digits)
  def add(other, digits) = to_precision(:+, other, digits) { |operand, count| sum(operand, count) }
  def sub(other, digits) = to_precision(:-, other, digits) { |operand, count| sum(-operand, count) }
  def mult(other, digits) = to_precision(:*, other, digits) { |operand, count| product(operand).significant(count) }

  def div(other, digits = nil)
    return operate(:div, other) { |operand| floor_division(operand)[0].to_i } if digits.nil?

    to_precision(:/, other, digits) { |operand, count| quotient(operand, count) }
  end

  def divmod(other) = operate(:divmod, other) { |operand| floor_division(operand).then { |whole, rest| [whole.to_i, rest] } }
  def %(other) = operate(:%, other) { |operand| floor_division(operand)[1] }
  alias modulo %

  def remainder(other)
    operate(:remainder, other) do |operand|
      raise ZeroDivisionError, "divided by 0" if operand.zero? && !nan?
      next Primitive.decimal_special(Float::NAN) if !finite? || operand.nan?
      next self if operand.infinite? || zero?

      dividend, divisor, power = aligned(operand)
      Primitive.decimal(dividend.remainder(divisor), power)
    end
  end

  def round(places = (omitted = true; 0), mode = nil)
    return rounded(0, Primitive.decimal_mode(places)) if Hash === places

    places = Primitive.to_long(places)
    result = rounded(places, Primitive.decimal_mode(mode))
    omitted || (places < 1 && mode.nil?) ? result.to_i : result
  end

  def truncate(places = nil) = cut(places, ROUND_DOWN)
  def floor(places = nil) = cut(places, ROUND_FLOOR)
  def ceil(places = nil) = cut(places, ROUND_CEILING)
  def fix = rounded(0, ROUND_DOWN)
  def frac = exponent <= 0 ? self : sum(-fix, 0)

  protected

  def significant(digits, mode = nil) = digits == 0 ? self : rounded(digits - exponent, mode || Primitive.decimal_mode)

  def product(other)
    return Primitive.decimal_special(@proxy * other.proxy) if @units == 0 || other.units == 0

    Primitive.decimal(@units * other.units, @power + other.ten_power)
  end

  def sum(other, digits)
    return Primitive.decimal_special(@proxy + other.proxy) if !finite? || !other.finite? || (zero? && other.zero?)
    return (zero? ? other : self).significant(digits) if zero? || other.zero?
    return other.sum(self, digits) if other.exponent > exponent

    # A term far below the last digit kept only breaks ties.
    floor = [@power, exponent - digits].min - 3
    other = Primitive.decimal(other.proxy.to_i, floor) if digits > 0 && other.exponent < floor
    first, second, power = aligned(other)
    Primitive.decimal(first + second, power).significant(digits)
  end

  private

  def cut(places, mode) = places.nil? ? rounded(0, mode).to_i : rounded(Primitive.to_long(places), mode)

  def operate(operator, other, digits = 0)
    operand = Primitive.decimal_operand(other, self, digits)
    return yield operand if operand
    raise TypeError, "#{Primitive.describe(other)} can't be coerced into BigDecimal" unless other.respond_to?(:coerce)

    other.coerce(self).reduce(operator)
  end

  def to_precision(operator, other, digits)
    digits = Primitive.decimal_count(digits, "negative precision")
    digits == 0 ? __send__(operator, other) : operate(operator, other, digits) { |operand| yield operand, digits }
  end

  def quotient(other, digits)
    if other.zero? && @units != 0 && Primitive.decimal_traps.anybits?(EXCEPTION_ZERODIVIDE)
      raise FloatDomainError, Primitive.decimal_complaint(@proxy / other.proxy)
    end
    return Primitive.decimal_special(@proxy / other.proxy) if @units == 0 || other.units == 0

    digits = [[precision, other.precision, 16].max + 16, Primitive.decimal_limit.nonzero?].compact.min if digits == 0
    shift = [digits + other.n_significant_digits - @size + 2, 0].max
    whole, rest = (@units.abs * (10**shift)).divmod(other.units.abs)
    # One more digit tells an exact quotient from one that goes on.
    units = ((whole * 10) + (rest <=> 0)) * (@proxy * other.proxy).to_i
    Primitive.decimal(units, @power - other.ten_power - shift - 1).significant(digits)
  end

  def floor_division(other)
    nan = -> { Primitive.decimal_special(Float::NAN) }
    return [nan.call, nan.call] if nan? || other.nan? || (infinite? && other.infinite?)
    raise ZeroDivisionError, "divided by 0" if other.zero?
    return [Primitive.decimal_special(@proxy * other.proxy), nan.call] if infinite?
    return [BigDecimal(0), self] if zero?
    return @proxy * other.proxy < 0 ? [BigDecimal(-1), other] : [BigDecimal(0), self] if other.infinite?

    dividend, divisor, power = aligned(other)
    whole, rest = dividend.divmod(divisor)
    [Primitive.decimal(whole, 0), Primitive.decimal(rest, power)]
  end

  def rounded(places, mode)
    dropped = -places - @power
    return self if @units == 0 || dropped <= 0

    unit = 10**[dropped, @size + 1].min
    kept, rest = @units.abs.divmod(unit)
    kept += 1 if rounds_away?(mode, rest * 2 <=> unit, kept)
    Primitive.decimal(kept * @proxy.to_i, -places, @proxy * 0.0)
  end

  def rounds_away?(mode, against_half, kept)
    case mode
    when ROUND_UP then true
    when ROUND_HALF_UP then against_half >= 0
    when ROUND_HALF_DOWN then against_half > 0
    when ROUND_HALF_EVEN then against_half > 0 || (against_half == 0 && kept.odd?)
    when ROUND_CEILING then @units > 0
    when ROUND_FLOOR then @units < 0
    end
  end
end
