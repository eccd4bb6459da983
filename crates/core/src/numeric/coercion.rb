# The `coerce` protocol, and the Kernel functions that convert to Integer and Float.
class << Primitive
  # How an operand appears in an error: an immediate by its value, anything else by its class.
  def operand_name(value)
    case value
    when nil, true, false, Symbol, Float then Primitive.inspect(value)
    else Primitive.integer_small?(value) ? Primitive.inspect(value) : Primitive.class_text(value)
    end
  end

  def comparison_failed(left, right)
    raise ArgumentError, "comparison of #{Primitive.class_name(left)} with #{operand_name(right)} failed"
  end

  def coercion_failed(left, right)
    raise TypeError, "#{operand_name(right)} can't be coerced into #{Primitive.class_name(left)}"
  end

  # The coerced operands, or nil if `right` declines and they are not `required`.
  def coerce_operands(left, right, required)
    return (coercion_failed(left, right) if required) unless Primitive.coercible?(right)

    pair = right.__send__(:coerce, left)
    return if !required && nil == pair
    raise TypeError, "coerce must return [x, y]" unless Array === pair && Primitive.array_size(pair) == 2

    pair
  end

  def coerce_binary(left, operator, right)
    return right * left if operator == :* && Integer === left && Complex === right

    left, right = coerce_operands(left, right, true)
    left.__send__(operator, right)
  end

  def coerce_bitwise(left, operator, right)
    a, b = coerce_operands(left, right, true)
    Primitive.guard_recursion(operator, a, b) do |recursive|
      recursive || !Primitive.responds_to?(a, operator) ? coercion_failed(left, right) : a.__send__(operator, b)
    end
  end

  def coerce_compare(left, right)
    if Float === left && left.infinite? && Primitive.responds_to?(right, :infinite?)
      side = right.infinite?
      return side && Primitive.ordering(side, left, right) == left.infinite? ? 0 : left.infinite?
    end
    pair = coerce_operands(left, right, false)
    pair[0] <=> pair[1] if pair
  end

  def coerce_relation(left, operator, right)
    pair = coerce_operands(left, right, false)
    result = pair[0].__send__(operator, pair[1]) if pair
    nil == result ? comparison_failed(left, right) : result
  end

  # Converts through `method`, which must exist and give a `type`.
  def convert_explicitly(value, type, method)
    unless Primitive.responds_to?(value, method)
      raise TypeError, "can't convert #{Primitive.describe(value)} into #{type}"
    end

    result = value.__send__(method)
    Primitive.is_a?(result, type) ? result : conversion_mismatch(value, type, method, result)
  end

  def conversion_mismatch(value, type, method, result)
    name = Primitive.class_name(value)
    raise TypeError, "can't convert #{name} to #{type} (#{name}##{method} gives #{Primitive.class_name(result)})"
  end

  # The result of `to_int` if there is one and it is an Integer, else nil.
  def try_int(value)
    return value if Integer === value

    result = value.__send__(:to_int) if Primitive.responds_to?(value, :to_int)
    result if Integer === result
  end

  # Runs a conversion under Kernel's `exception:` option.
  def converting(exception)
    return yield if true == exception
    unless false == exception
      raise ArgumentError, "expected true or false as exception: #{Primitive.inspect(exception)}"
    end

    begin
      yield
    rescue Encoding::CompatibilityError
      raise
    rescue StandardError
      nil
    end
  end

  def convert_to_integer(value, base)
    unless nil == base
      base = Primitive.to_int(base)
      text = Primitive.try_str(value) or raise ArgumentError, "base specified for non string value"
      return integer_from_text(text, base)
    end

    case value
    when Integer then value
    when String then integer_from_text(value, 0)
    when Float then value.to_i
    when nil then raise TypeError, "can't convert nil into Integer"
    else
      integer = begin
        try_int(value)
      rescue StandardError
        nil
      end
      return integer if integer

      text = Primitive.try_str(value)
      text ? integer_from_text(text, 0) : convert_explicitly(value, Integer, :to_i)
    end
  end

  def integer_from_text(text, base) = Primitive.parse_integer(text, base) || invalid_number(text, "Integer")

  def convert_to_float(value)
    case value
    when Float then value
    when Integer then value.to_f
    when nil, true, false then raise TypeError, "can't convert #{value.inspect} into Float"
    else
      text = Primitive.try_str(value)
      text ? Primitive.parse_float(text) || invalid_number(text, "Float") : convert_explicitly(value, Float, :to_f)
    end
  end

  def invalid_number(text, type)
    raise ArgumentError, "string for Float contains null byte" if type == "Float" && text.b.include?("\0")

    raise ArgumentError, "invalid value for #{type}(): #{text.inspect}"
  end
end

module Kernel
  def Integer(value, base = nil, exception: true)
    return Primitive.convert_to_integer(value, base) if true == exception
    return Primitive.parse_integer(value, 0) if false == exception && String === value && nil == base

    Primitive.converting(exception) { Primitive.convert_to_integer(value, base) }
  end

  def Float(value, exception: true)
    return Primitive.convert_to_float(value) if true == exception
    return Primitive.parse_float(value) if false == exception && String === value

    Primitive.converting(exception) { Primitive.convert_to_float(value) }
  end

  module_function :Integer, :Float
end
