# A Range's bounds, and what can be told from them alone.
class Range
  include Enumerable

  def initialize(low, high, exclusive = false)
    Primitive.range_initialize(self, low, high, exclusive)
  end

  def ==(other) = Primitive.range_same?(self, other, :==)
  def eql?(other) = Primitive.range_same?(self, other, :eql?)
  def hash = Primitive.hash_parts(self, Primitive.range_parts(self))

  def to_s
    low, high, exclusive = Primitive.range_parts(self)
    Primitive.to_s(low) + (exclusive ? "..." : "..") + Primitive.to_s(high)
  end

  def inspect
    low, high, exclusive = Primitive.range_parts(self)
    dots = exclusive ? "..." : ".."
    Primitive.guard_recursion(:inspect, self) do |recursive|
      next "(... #{dots} ...)" if recursive

      left = nil == low && nil != high ? "" : Primitive.inspect(low)
      right = nil == high && nil != low ? "" : Primitive.inspect(high)
      left + dots + right
    end
  end

  def first(count = (just_one = true))
    low = Primitive.range_low(self)
    raise RangeError, "cannot get the first element of beginless range" if nil == low
    return low if just_one

    count = Primitive.to_long(count)
    raise ArgumentError, "negative array size (or size too big)" if count < 0

    items = []
    each do |item|
      break if count == 0

      Primitive.array_push(items, item)
      break if Primitive.array_size(items) == count
    end
    items
  end

  def last(count = (just_one = true))
    low, high, exclusive = Primitive.range_parts(self)
    raise RangeError, "cannot get the last element of endless range" if nil == high
    return high if just_one
    return to_a.last(count) unless (Integer === low || nil == low) && Integer === high && Primitive.builtin_method?(self, :each)

    count = Primitive.to_long(count)
    raise ArgumentError, "negative array size" if count < 0

    high += 1 unless exclusive
    count = high - low if low && low > high - count
    raise ArgumentError, "array size too big" if count >= 2**60

    ((high - count)...high).to_a
  end

  def min(count = (just_one = true))
    low, high, exclusive = Primitive.range_parts(self)
    raise RangeError, "cannot get the minimum of beginless range" if nil == low

    if block_given?
      raise RangeError, "cannot get the minimum of endless range with custom comparison method" if nil == high

      return just_one ? super() : super
    end
    return first(count) unless just_one

    low if nil == high || Primitive.compare(low, high) < (exclusive ? 0 : 1)
  end

  def max(count = (just_one = true))
    low, high, exclusive = Primitive.range_parts(self)
    raise RangeError, "cannot get the maximum of endless range" if nil == high

    unless just_one || block_given?
      count = Primitive.to_long(count)
      raise ArgumentError, "negative array size (or size too big)" if count < 0

      integers = Integer === high && (Integer === low || nil == low)
      return integers ? last(count).reverse! : reverse_each.first(count)
    end
    if block_given? || (exclusive && !(Numeric === high))
      raise RangeError, "cannot get the maximum of beginless range with custom comparison method" if nil == low

      return just_one ? super() : super
    end

    order = nil == low ? -1 : Primitive.compare(low, high)
    return if order > 0
    return high unless exclusive
    raise TypeError, "cannot exclude non Integer end value" unless Integer === high
    return if order == 0
    raise TypeError, "cannot exclude end value with non Integer begin value" unless Integer === low || nil == low

    high - 1
  end

  def minmax = block_given? ? super : [min, max]

  def size
    low, high, exclusive = Primitive.range_parts(self)
    unless Integer === low
      Primitive.range_check_discrete(low)
      return
    end

    Primitive.step_count(low, high, 1, exclusive) if Numeric === high || nil == high
  end

  def count(*wanted)
    return super if block_given? || !wanted.empty?

    low, high, exclusive = Primitive.range_parts(self)
    return Float::INFINITY if nil == low || nil == high

    Integer === low && Integer === high ? Primitive.step_count(low, high, 1, exclusive) : super
  end

  def overlap?(other)
    raise TypeError, "wrong argument type #{Primitive.describe(other)} (expected Range)" unless Range === other

    low, high, exclusive = Primitive.range_parts(self)
    other_low, other_high, other_exclusive = Primitive.range_parts(other)
    return false unless Primitive.range_holds_any?(low, other_high, other_exclusive)
    return false unless Primitive.range_holds_any?(other_low, high, exclusive)

    if nil == low && nil == other_low
      return false unless nil == high || nil == other_high || Primitive.range_order(high, other_high)
    elsif !(nil == low || nil == other_low)
      return false unless Primitive.range_order(low, other_low)
    end
    Primitive.range_holds_any?(low, high, exclusive) &&
      Primitive.range_holds_any?(other_low, other_high, other_exclusive)
  end

  def bsearch(&block)
    low, high, exclusive = Primitive.range_parts(self)
    floats = Float === low || Float === high
    unless floats || (Integer === low && (Integer === high || nil == high)) || (nil == low && Integer === high)
      raise TypeError, "can't do binary search for #{Primitive.class_name(low)}"
    end
    return Primitive.enumerator(self, :bsearch) unless block_given?

    if floats
      first = nil == low ? -Float::INFINITY : Primitive.convert_to_float(low)
      last = nil == high ? Float::INFINITY : Primitive.convert_to_float(high)
      Primitive.bisect_floats(first, exclusive ? last.prev_float : last, &block) unless exclusive && last == -Float::INFINITY
    else
      Primitive.bisect_unbounded(low, high && exclusive ? high - 1 : high, &block)
    end
  end
end

class << Primitive
  def range_parts(range) = [Primitive.range_low(range), Primitive.range_high(range), Primitive.range_exclusive?(range)]

  def range_same?(range, other, test)
    return true if Primitive.identical?(range, other)
    return false unless Range === other

    Primitive.guard_recursion(test, range, other) do |recursive|
      recursive || range_parts(range).__send__(test, range_parts(other))
    end
  end

  def range_check_discrete(value)
    raise TypeError, "can't iterate from #{Primitive.class_name(value)}" unless Primitive.responds_to?(value, :succ)
  end

  def range_holds_any?(low, high, exclusive)
    nil == low || nil == high || (Primitive.range_order(low, high) || 1) < (exclusive ? 0 : 1)
  end

  def range_includes?(range, value)
    low, high, exclusive = range_parts(range)
    linear = Numeric === low || Time === low || Numeric === high || Time === high
    return Primitive.range_covers?(range, value) if linear || try_int(low) || try_int(high)
    return true if nil == low && nil == high && (Numeric === value || Time === value)
    raise TypeError, "cannot determine inclusion in beginless/endless ranges" if nil == low || nil == high
    return Enumerable.instance_method(:include?).bind_call(range, value) unless String === low && String === high

    value = Primitive.try_str(value) or return false
    if low.bytesize == 1 && high.bytesize == 1 && low.ascii_only? && high.ascii_only?
      return value.bytesize == 1 && Primitive.range_covers?(range, value)
    end

    low.upto(high, exclusive) { |item| return true if item == value }
    false
  end

  def range_covers_range?(range, inner)
    low, high, exclusive = range_parts(range)
    inner_low, inner_high, inner_exclusive = range_parts(inner)
    return false if (nil == inner_high && nil != high) || (nil == inner_low && nil != low)
    return false unless range_holds_any?(inner_low, inner_high, inner_exclusive)
    return false unless nil == inner_low || Primitive.range_covers?(range, inner_low)

    order = nil == high && nil != inner_high ? 1 : Primitive.range_order(high, inner_high)
    return false unless order
    return order >= 0 if exclusive == inner_exclusive
    return order > 0 if exclusive
    return true if order >= 0

    greatest = begin
      inner.max
    rescue TypeError
      nil
    end
    nil != greatest && (Primitive.range_order(high, greatest) || -1) >= 0
  end

  def bisect_floats(low, high)
    found = nil
    while low <= high
      middle = Primitive.float_between(low, high)
      verdict = yield middle
      found = middle if true == verdict
      order = bisect_verdict(verdict)
      return middle if order == 0
      break if middle == (order < 0 ? low : high)

      order < 0 ? high = middle.prev_float : low = middle.next_float
    end
    found
  end

  # Doubles its reach until the block points back, so that a missing bound can be supplied.
  def bisect_unbounded(low, high, &block)
    reach = 1
    until low && high
      probe = low ? low + reach : high - reach
      verdict = bisect_verdict(yield(probe))
      return probe if verdict == 0

      low ? (high = probe if verdict < 0) : (low = probe if verdict > 0)
      reach *= 2
      Primitive.interrupt_point
    end
    bisect(low, high, &block)
  end
end
