module Comparable
  def ==(other)
    return true if Primitive.identical?(self, other)

    order =
      if Primitive.identical?(Primitive.class_of(self), Primitive.class_of(other)) && Primitive.compares_by_value?(self)
        self <=> other
      else
        Primitive.guard_recursion(:==, self, other) { |recursive| self <=> other unless recursive }
      end
    !Primitive.identical?(order, nil) && Primitive.ordering(order, self, other) == 0
  end

  def <(other) = Primitive.ordering(self <=> other, self, other) < 0
  def <=(other) = Primitive.ordering(self <=> other, self, other) <= 0
  def >(other) = Primitive.ordering(self <=> other, self, other) > 0
  def >=(other) = Primitive.ordering(self <=> other, self, other) >= 0
  def between?(min, max) = Primitive.ordering(self <=> min, self, min) >= 0 && Primitive.ordering(self <=> max, self, max) <= 0

  def clamp(min, max = (ranged = true))
    if ranged
      raise TypeError, "wrong argument type #{Primitive.describe(min)} (expected Range)" unless Range === min
      raise ArgumentError, "cannot clamp with an exclusive range" if min.exclude_end? && nil != min.end

      max = min.end
      min = min.begin
    end
    no_min = nil == min
    no_max = nil == max
    if !no_min && !no_max && Primitive.ordering(min <=> max, min, max) > 0
      raise ArgumentError, "min argument must be less than or equal to max argument"
    end

    unless no_min
      order = Primitive.ordering(self <=> min, self, min)
      return order == 0 ? self : min if order <= 0
    end
    no_max || Primitive.ordering(self <=> max, self, max) <= 0 ? self : max
  end
end
