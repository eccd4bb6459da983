# Walking from one number to another, for Numeric#step, Range#step and ArithmeticSequence.
class Numeric
  def step(limit = (no_limit = true; nil), stride = (no_stride = true; 1),
           to: (no_to = true), by: (no_by = true), &block)
    raise ArgumentError, "to is given twice" unless no_to || no_limit
    raise ArgumentError, "step is given twice" unless no_by || no_stride

    limit = to unless no_to
    stride = by unless no_by
    raise ArgumentError, "step can't be 0" if stride == 0

    unless block_given?
      arguments = no_limit ? [] : no_stride ? [limit] : [limit, stride]
      keywords = {}
      keywords[:by] = by unless no_by
      keywords[:to] = to unless no_to
      return Primitive.step_enumerator(self, limit, nil == stride ? 1 : stride, arguments, keywords)
    end
    if nil == stride
      raise TypeError, "step must be numeric" unless no_stride

      stride = 1
    end

    if Integer === self && Integer === limit && Integer === stride
      number = self
      while stride > 0 ? number <= limit : number >= limit
        yield number
        number += stride
      end
    else
      Primitive.step_each(self, limit, stride, false, &block)
    end
    self
  end
end

class << Primitive
  def step_enumerator(first, limit, stride, arguments, keywords)
    if Numeric === stride && (nil == limit || Numeric === limit)
      arithmetic_sequence(first, :step, arguments, keywords, first, limit, stride, false)
    else
      enumerator(first, :step, *arguments, **keywords) { step_count(first, limit, stride, false) }
    end
  end

  def opposite_signs?(first, second)
    is = ->(number, operator) do
      Primitive.responds_to?(number, operator) or raise ArgumentError, "comparison of #{Primitive.class_name(number)} with 0 failed"
      number.__send__(operator, 0)
    end
    (is.(first, :<) && is.(second, :>)) || (is.(first, :>) && is.(second, :<))
  end

  def step_ascending?(stride)
    return stride > 0 if Primitive.responds_to?(stride, :>)

    raise TypeError, "0 can't be coerced into #{Primitive.class_name(stride)}"
  end

  # Yields each number from `number` up to `limit`, which is nil for no end.
  def step_each(number, limit, stride, exclusive, &block)
    endless = nil == limit
    is_unordered = endless && (Complex === number || Complex === stride)
    ascending = is_unordered || step_ascending?(stride)
    if !is_unordered && (Float === number || Float === limit || Float === stride)
      return step_floats(number, limit, stride, exclusive, &block)
    end

    until !endless && ((ascending ? number > limit : number < limit) || (exclusive && number == limit))
      yield number
      number += stride
      Primitive.interrupt_point
    end
  end

  # Multiplies instead of adding, so that rounding errors do not pile up.
  def step_floats(first, limit, stride, exclusive)
    first = Primitive.to_float(first)
    stride = Primitive.to_float(stride)
    limit = step_float_limit(limit, stride)
    count = step_float_count(first, limit, stride, exclusive)
    return (yield first if count > 0) if stride.infinite?

    index = 0
    while index < count
      number = index * stride + first
      yield !exclusive && (stride >= 0 ? limit < number : number < limit) ? limit : number
      index += 1
      Primitive.interrupt_point
    end
  end

  def step_float_limit(limit, stride)
    return Primitive.to_float(limit) unless nil == limit

    stride < 0 ? -Float::INFINITY : Float::INFINITY
  end

  def step_float_count(first, limit, stride, exclusive)
    return Float::INFINITY if stride == 0
    return (stride > 0 ? first <= limit : first >= limit) ? 1 : 0 if stride.infinite?

    strides = (limit - first) / stride
    return 0 if strides.nan? || (exclusive ? strides <= 0 : strides < 0)
    return strides if strides.infinite?

    slack = (first.abs + limit.abs + (limit - first).abs) / stride.abs * Float::EPSILON
    slack = 0.5 if slack > 0.5
    count = ((exclusive ? (strides < 1 ? 0 : (strides - slack).floor) : (strides + slack).floor) + 1.0).to_i
    following = count * stride + first
    inside = exclusive ? (stride > 0 ? following < limit : following > limit) : false
    inside ? count + 1 : count
  end

  def step_count(first, limit, stride, exclusive)
    ascending = step_ascending?(stride)
    if Float === first || Float === limit || Float === stride
      stride = Primitive.to_float(stride)
      return step_float_count(Primitive.to_float(first), step_float_limit(limit, stride), stride, exclusive)
    end
    return Float::INFINITY if nil == limit || stride == 0
    return 0 if ascending ? first > limit : first < limit

    strides = (limit - first).div(stride)
    exclusive && first + strides * stride == limit ? strides : strides + 1
  end
end
