module Kernel
  module_function

  def BigDecimal(value, digits = nil, exception: true)
    digits &&= Primitive.decimal_count(digits, "negative precision")
    begin
      Primitive.decimal_convert(value, digits)
    rescue ArgumentError, TypeError
      raise if exception
    end
  end
end

class << Primitive
  def decimal_traps = Thread.current[:"BigDecimal.exception_mode"] || 0
  def decimal_limit = Thread.current[:"BigDecimal.precision_limit"] || 0

  def decimal_count(count, complaint, least = 0)
    count = Primitive.to_long(count)
    count < least ? raise(ArgumentError, complaint) : count
  end

  def decimal_mode(mode = nil)
    return Thread.current[:"BigDecimal.rounding_mode"] || BigDecimal::ROUND_HALF_UP if mode.nil?
    return decimal_half_mode(mode[:half]) if Hash === mode

    names = { up: 1, down: 2, truncate: 2, half_up: 3, default: 3, half_down: 4, ceiling: 5, ceil: 5, floor: 6,
              half_even: 7, banker: 7 }
    number = Symbol === mode ? names[mode] : Primitive.to_long(mode)
    number&.between?(1, 7) ? number : raise(ArgumentError, "invalid rounding mode (#{mode})")
  end

  def decimal_half_mode(half)
    return decimal_mode if half.nil?

    { "up" => 3, "down" => 4, "even" => 7 }[half.to_s.downcase] or raise ArgumentError, "invalid rounding mode (#{half})"
  end

  def decimal_complaint(float)
    float.nan? ? "Computation results in 'NaN' (Not a Number)" : "Computation results in '#{float}'"
  end

  def decimal_special(float)
    trap = float.nan? ? BigDecimal::EXCEPTION_NaN : float.infinite? ? BigDecimal::EXCEPTION_INFINITY : 0
    raise FloatDomainError, decimal_complaint(float) if decimal_traps.anybits?(trap)

    decimal_object(0, 0, 0, float)
  end

  def decimal(units, power, zero = 0.0)
    return decimal_special(zero) if units == 0

    text = units.abs.to_s
    size = text.size
    size -= 1 while text.getbyte(size - 1) == 48
    exponent = power + text.size
    sign = units < 0 ? -1.0 : 1.0
    return decimal_special(sign * (exponent > 0 ? Float::INFINITY : 0.0)) if exponent.bit_length > 63

    decimal_object(units / (10**(text.size - size)), exponent - size, size, sign)
  end

  def decimal_object(units, power, size, proxy)
    number = Primitive.allocate(BigDecimal)
    Primitive.set_ivar(number, :units, units)
    Primitive.set_ivar(number, :power, power)
    Primitive.set_ivar(number, :size, size)
    Primitive.set_ivar(number, :proxy, proxy)
    number.freeze
  end

  def decimal_parse(text, strict)
    raise ArgumentError, "string contains null byte" if text.include?("\0")

    word = text.b.strip
    special = { "Infinity" => Float::INFINITY, "+Infinity" => Float::INFINITY, "-Infinity" => -Float::INFINITY,
                "NaN" => Float::NAN }[word]
    return decimal_special(special) if special

    found = keeping_last_match { /\A([-+]?)(\d+(?:_\d+)*)?(?:\.(\d+(?:_\d+)*)?)?(?:[ed]([-+]?\d+(?:_\d+)*))?_*/i.match(word) }
    sign, whole, fraction, exponent = found.captures
    if strict && !((whole || fraction) && found.post_match.empty?)
      raise ArgumentError, "invalid value for BigDecimal(): \"#{text}\""
    end

    fraction = fraction.to_s.delete("_")
    decimal("#{sign}#{whole}#{fraction}".to_i, exponent.to_i - fraction.size, sign == "-" ? -0.0 : 0.0)
  end

  def decimal_convert(value, digits)
    case value
    when BigDecimal then value
    when Integer then decimal(value, 0)
    when Float
      return decimal_special(value) if value == 0 || !value.finite?
      raise ArgumentError, "precision too large." if digits && digits > 16

      return decimal_parse(format("%.#{digits - 1}e", value), true) if digits && digits > 0

      decimal_parse(value.to_s, true).then { |shortest| shortest.truncate(16 - shortest.exponent) }
    when Rational
      raise ArgumentError, "can't omit precision for a Rational." unless digits

      decimal(value.numerator, 0).div(value.denominator, digits)
    when Complex
      raise ArgumentError, "Unable to make a BigDecimal from non-zero imaginary number" unless value.imaginary == 0

      decimal_convert(value.real, digits)
    else
      text = Primitive.try_str(value) or raise TypeError, "can't convert #{Primitive.describe(value)} into BigDecimal"
      decimal_parse(text, true)
    end
  end

  # CRuby keeps digits in groups of nine, counted from the decimal point.
  def decimal_stored_digits(number) = [((number.exponent + 8) / 9) - (Primitive.ivar(number, :power) / 9), 1].max * 9

  # The other side of an operation as a BigDecimal, or nil if it must be coerced.
  def decimal_operand(value, receiver, digits = 0)
    case value
    when BigDecimal, Integer, Float then decimal_convert(value, 0)
    when Rational then decimal_convert(value, [digits, decimal_stored_digits(receiver), 32].max)
    end
  end
end
