class Numeric
  include Comparable

  def coerce(other)
    return [other, self] if Primitive.identical?(Primitive.class_of(self), Primitive.class_of(other))

    float = Primitive.convert_to_float(self)
    [Primitive.convert_to_float(other), float]
  end

  def +@ = self

  def -@
    zero, number = Primitive.coerce_operands(0, self, true)
    zero - number
  end

  def <=>(other) = (0 if Primitive.equal?(self, other))

  def eql?(other)
    Primitive.identical?(Primitive.class_of(self), Primitive.class_of(other)) && Primitive.equal?(self, other)
  end

  def %(other) = self - other * div(other)
  alias modulo %

  def div(other)
    raise ZeroDivisionError, "divided by 0" if 0 == other

    (self / other).floor
  end

  def divmod(other) = [Primitive.numeric_div(self, other), self % other]
  def fdiv(other) = Primitive.convert_to_float(self) / other
  def quo(other) = Float === other ? fdiv(other) : Primitive.convert_explicitly(self, Rational, :to_r) / other

  def remainder(other)
    number = self
    number, other = Primitive.coerce_operands(self, other, true) unless Numeric === other
    modulus = number % other
    return modulus if Primitive.equal?(modulus, 0) || !Primitive.opposite_signs?(number, other)

    Float === other && other.infinite? ? number : modulus - other
  end

  def abs = self < 0 ? -self : self
  alias magnitude abs

  def zero? = self == 0 ? true : false
  def nonzero? = (self unless zero?)
  def positive? = self > 0 ? true : false
  def negative? = self < 0 ? true : false
  def integer? = false
  def finite? = true
  def infinite? = nil
  def to_int = to_i
  def floor(...) = Primitive.convert_to_float(self).floor(...)
  def ceil(...) = Primitive.convert_to_float(self).ceil(...)
  def round(...) = Primitive.convert_to_float(self).round(...)
  def truncate(...) = Primitive.convert_to_float(self).truncate(...)
  def numerator = to_r.numerator
  def denominator = to_r.denominator

  def real? = true
  def real = self
  def imaginary = 0
  alias imag imaginary
  def conjugate = self
  alias conj conjugate
  def abs2 = self * self
  def arg = self < 0 ? Math::PI : 0
  alias angle arg
  alias phase arg
  def rectangular = [self, 0]
  alias rect rectangular
  def polar = [abs, arg]
  def to_c = Primitive.complex(self, 0)
  def i = Primitive.complex(0, self)

  def dup = self

  def clone(freeze: true)
    case freeze
    when true, nil then self
    when false then raise ArgumentError, "can't unfreeze #{Primitive.class_text(self)}"
    else raise ArgumentError, "unexpected value for freeze: #{Primitive.class_text(freeze)}"
    end
  end

  def singleton_method_added(name)
    singleton_class.remove_method(name)
    raise TypeError, "can't define singleton method \"#{name}\" for #{Primitive.class_name(self)}"
  end
end

class << Primitive
  def numeric_div(number, divisor)
    raise ZeroDivisionError, "divided by 0" if 0 == divisor

    (number / divisor).floor
  end
end
