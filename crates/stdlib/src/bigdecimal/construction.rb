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

    number =
      case mode
      when :up then 1
      when :down, :truncate then 2
      when :half_up, :default then 3
      when :half_down then 4
      when :ceiling, :ceil then 5
      when :floor then 6
      when :half_even, :banker then 7
      else Primitive.to_long(mode) unless Symbol === mode
      end
    number&.between?(1, 7) ? number : raise(ArgumentError, "invalid rounding mode (#{mode})")
  end

  def decimal_half_mode(half)
    return decimal_mode if half.nil?

    { "up" => 3, "down" => 4, "even" => 7 }[half.to_s.downcase] or raise ArgumentError, "invalid rounding mode (#{half})"
  end

  def decimal_convert(value, digits)
    case value
    when String then decimal_parse(value, true)
    when BigDecimal then value
    when Integer then decimal(value, 0)
    when Float
      return decimal_special(value) if value == 0 || !value.finite?
      raise ArgumentError, "precision too large." if digits && digits > 16

      digits && digits > 0 ? decimal_parse(format("%.#{digits - 1}e", value), true) : decimal_of_float(value)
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
