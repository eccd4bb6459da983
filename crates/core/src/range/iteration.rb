# Walking through a Range.
class Range
  def each(&block)
    return Primitive.enumerator(self, :each) { size } unless block_given?

    number = Primitive.range_low(self)
    high = Primitive.range_high(self)
    if Integer === number && Integer === high
      high += 1 unless Primitive.range_exclusive?(self)
      while number < high
        yield number
        number += 1
        Primitive.interrupt_point
      end
    else
      Primitive.range_each(number, high, Primitive.range_exclusive?(self), &block)
    end
    self
  end

  def reverse_each
    low, number, exclusive = Primitive.range_parts(self)
    return Primitive.enumerator(self, :reverse_each) { Primitive.range_reverse_size(self) } unless block_given?
    raise TypeError, "can't iterate from NilClass" if nil == number
    return super unless Integer === number && (Integer === low || nil == low)

    number -= 1 if exclusive
    while !low || number >= low
      yield number
      number -= 1
      Primitive.interrupt_point
    end
    self
  end

  def to_a
    low = Primitive.range_low(self)
    high = Primitive.range_high(self)
    raise RangeError, "cannot convert endless range to an array" if nil == high
    unless Primitive.integer_small?(low) && Primitive.integer_small?(high) && Primitive.single_valued?(self)
      return Primitive.enumerable_items(self)
    end

    Primitive.range_integers(low, Primitive.range_exclusive?(self) ? high : high + 1)
  end
  alias entries to_a

  def to_set(*)
    raise RangeError, "cannot convert endless range to a set" if nil == Primitive.range_high(self)

    super
  end

  def step(stride = (no_stride = true; 1), &block) = Primitive.range_step(self, :step, stride, no_stride, &block)
  def %(stride, &block) = Primitive.range_step(self, :%, stride, false, &block)
end

class << Primitive
  def range_each(item, high, exclusive)
    if Symbol === item && (Symbol === high || nil == high)
      return range_each(item.name, high&.name, exclusive) { |name| yield name.to_sym }
    end
    item = Primitive.try_str(item) || item
    return item.upto(high, exclusive) { |text| yield text } if String === item && nil != high

    range_check_discrete(item)
    item = item.dup if String === item
    while (order = nil == high ? -1 : Primitive.range_order(item, high) || 1) < 0
      following = item.succ if String === item
      yield item
      item = following || item.succ
      Primitive.interrupt_point
    end
    yield item if order == 0 && !exclusive
  end

  def range_reverse_size(range)
    low, high, = range_parts(range)
    raise TypeError, "can't iterate from NilClass" if nil == high
    return Float::INFINITY if nil == low && Integer === high
    raise TypeError, "can't iterate from #{Primitive.class_name(high)}" unless Primitive.responds_to?(low, :succ)

    range.size
  end

  def range_step(range, name, stride, no_stride, &block)
    low, high, exclusive = range_parts(range)
    numeric = Numeric === low
    textual = String === low || Symbol === low
    if no_stride && !(numeric || textual || (nil == low && Numeric === high))
      raise ArgumentError, "step is required for non-numeric ranges"
    end
    raise ArgumentError, "step can't be 0" if numeric && Primitive.equal?(stride, 0)

    unless block_given?
      arguments = no_stride ? [] : [stride]
      if Numeric === stride && (numeric ? nil == high || Numeric === high : nil == low && Numeric === high)
        return arithmetic_sequence(range, name, arguments, {}, low, high, stride, exclusive)
      end
      raise ArgumentError, "#step for non-numeric beginless ranges is meaningless" if nil == low

      return enumerator(range, name, *arguments)
    end
    raise ArgumentError, "#step iteration for beginless ranges is meaningless" if nil == low

    if Integer === low && Integer === high && Integer === stride
      high -= stride <=> 0 if exclusive
      low.step(high, stride, &block)
    elsif numeric && Numeric === stride && (Float === low || Float === high || Float === stride)
      step_floats(low, high, stride, exclusive, &block)
    elsif textual && Integer === stride
      index = -1
      range_each(low, high, exclusive) { |item| yield item if (index += 1) == 0 || (stride > 0 && index % stride == 0) }
    else
      range_step_by_adding(low, high, stride, exclusive, &block)
    end
    range
  end

  def range_step_by_adding(item, high, stride, exclusive)
    endless = nil == high
    direction = endless ? -1 : Primitive.range_order(item, high) || 1
    return (yield item unless exclusive) if direction == 0
    # A stride that leads away from the end gives nothing.
    return unless endless || direction == (Primitive.range_order(item, item + stride) || 1)

    while (order = endless ? -1 : (Primitive.range_order(item, high) || -direction) * -direction) < 0
      yield item
      item += stride
      Primitive.interrupt_point
    end
    yield item if order == 0 && !exclusive
  end
end
