class Complex
  class << self
    undef_method :new, :allocate

    def rectangular(real, imaginary = 0)
      Primitive.complex(Primitive.complex_part(real), Primitive.complex_part(imaginary))
    end

    alias rect rectangular

    def polar(magnitude, angle = 0)
      Primitive.complex_polar(Primitive.complex_part(magnitude), Primitive.complex_part(angle))
    end
  end

  I = Primitive.complex(0, 1)

  attr_reader :real, :imaginary
  alias imag imaginary

  def real? = false
  def rectangular = [@real, @imaginary]
  alias rect rectangular
  def polar = [abs, arg]
  def abs = Math.hypot(@real.to_f, @imaginary.to_f)
  alias magnitude abs
  def abs2 = @real * @real + @imaginary * @imaginary
  def arg = Math.atan2(@imaginary.to_f, @real.to_f)
  alias angle arg
  alias phase arg
  def conjugate = Primitive.complex(@real, -@imaginary)
  alias conj conjugate
  def -@ = Primitive.complex(-@real, -@imaginary)
  def finite? = @real.finite? && @imaginary.finite?
  def infinite? = (1 if @real.infinite? || @imaginary.infinite?)
  def denominator = @real.denominator.lcm(@imaginary.denominator)

  def numerator
    common = denominator
    Primitive.complex(*rect.map { |part| part.numerator * (common / part.denominator) })
  end

  def +(other)
    return Primitive.complex(@real + other.real, @imaginary + other.imaginary) if Complex === other

    Primitive.real?(other) ? Primitive.complex(@real + other, @imaginary) : Primitive.coerce_binary(self, :+, other)
  end

  def -(other)
    return Primitive.complex(@real - other.real, @imaginary - other.imaginary) if Complex === other

    Primitive.real?(other) ? Primitive.complex(@real - other, @imaginary) : Primitive.coerce_binary(self, :-, other)
  end

  def *(other)
    if Complex === other
      a, b, c, d = @real, @imaginary, other.real, other.imaginary
      return Primitive.complex(a * c - b * d, a * d + b * c) unless Float === a || Float === b || Float === c || Float === d

      Primitive.complex(
        Primitive.complex_term(a, c) - Primitive.complex_term(b, d),
        Primitive.complex_term(a, d) + Primitive.complex_term(b, c)
      )
    elsif Primitive.real?(other)
      Primitive.complex(@real * other, @imaginary * other)
    else
      Primitive.coerce_binary(self, :*, other)
    end
  end

  def /(other) = Primitive.complex_divide(self, other, :quo)
  alias quo /
  def fdiv(other) = Primitive.complex_divide(self, other, :fdiv)

  def **(other)
    return Primitive.complex(1, 0) if Numeric === other && Primitive.exact_zero?(other)

    other = other.numerator if Rational === other && other.denominator == 1
    other = other.real if Complex === other && Primitive.exact_zero?(other.imaginary)
    straight = Primitive.complex_power_on_axis(self, other) if Integer === other
    return straight if straight
    return Primitive.complex_power(self, other) if Primitive.integer_small?(other)

    if Complex === other
      return Primitive.complex(0.0, 0.0) if self == 0

      log = Math.log(abs)
      magnitude = Math.exp(other.real * log - other.imaginary * arg)
      Primitive.complex_polar(magnitude, arg * other.real + other.imaginary * log)
    elsif Primitive.real?(other)
      Primitive.complex_polar(abs**other, arg * other)
    else
      Primitive.coerce_binary(self, :**, other)
    end
  end

  def ==(other)
    return @real == other.real && @imaginary == other.imaginary ? true : false if Complex === other

    (Primitive.real?(other) ? @real == other && @imaginary == 0 : other == self) ? true : false
  end

  def <=>(other)
    return Primitive.coerce_compare(self, other) unless Numeric === other
    return unless @imaginary == 0
    return (@real <=> other.real if other.imaginary == 0) if Complex === other

    other.real? ? @real <=> other : Primitive.coerce_compare(@real, other)
  end

  def eql?(other)
    Complex === other && @real.class == other.real.class && @imaginary.class == other.imaginary.class && self == other
  end

  def hash = Primitive.hash_parts(self, [@real, @imaginary])

  def coerce(other)
    return [other, self] if Complex === other
    return [Primitive.complex(other, 0), self] if Primitive.real?(other)

    raise TypeError, "#{Primitive.class_name(other)} can't be coerced into Complex"
  end

  def to_c = self
  def to_i = Primitive.complex_as_real(self, Integer).to_i
  def to_f = Primitive.complex_as_real(self, Float).to_f
  def to_r = (Primitive.rational_zero?(@imaginary) ? @real : Primitive.complex_as_real(self, Rational)).to_r
  def rationalize(*tolerance) = Primitive.complex_as_real(self, Rational).rationalize(*tolerance)
  def to_s = Primitive.complex_text(self, &:to_s)
  def inspect = "(#{Primitive.complex_text(self, &:inspect)})"

  private

  def marshal_dump = [@real, @imaginary]
end

class << Primitive
  def real?(value) = Numeric === value && value.real?

  def complex_part(value)
    return value.real if Complex === value && value.imaginary == 0

    real?(value) ? value : raise(TypeError, "not a real")
  end

  def complex_polar(magnitude, angle)
    return Primitive.complex(magnitude, 0) if exact_zero?(magnitude) || exact_zero?(angle)
    return Primitive.complex(-magnitude, 0) if Float === angle && angle == Math::PI
    return Primitive.complex(0, magnitude) if Float === angle && angle == Math::PI / 2

    Primitive.complex(magnitude * Math.cos(angle), magnitude * Math.sin(angle))
  end

  # A Complex at an angle of `turns` times pi, exact on the imaginary axis.
  def complex_from_half_turns(magnitude, turns)
    quarters = turns * 2 % 4
    return Primitive.complex(0.0, quarters == 1 ? magnitude : -magnitude) if quarters == 1 || quarters == 3

    Primitive.complex(magnitude * Math.cos(turns * Math::PI), magnitude * Math.sin(turns * Math::PI))
  end

  # A product in which zero times infinity is zero, so that an infinite factor spoils no other part.
  def complex_term(a, b)
    a = a < 0 ? -1.0 : 1.0 if Float === a && a.infinite? && b == 0
    b = b < 0 ? -1.0 : 1.0 if Float === b && b.infinite? && a == 0
    a * b
  end

  # Smith's method, which scales by the divisor's larger part to avoid overflow.
  def complex_divide(dividend, divisor, division)
    a, b = dividend.rect
    if Complex === divisor
      c, d = divisor.rect
      if c.abs > d.abs
        ratio = d.__send__(division, c)
        a, b, scale = a + b * ratio, b - a * ratio, c * (1 + ratio * ratio)
      else
        ratio = c.__send__(division, d)
        a, b, scale = a * ratio + b, b * ratio - a, d * (1 + ratio * ratio)
      end
    elsif real?(divisor)
      scale = divisor
    else
      return coerce_binary(dividend, division, divisor)
    end
    Primitive.complex(integer_if_whole(a.__send__(division, scale)), integer_if_whole(b.__send__(division, scale)))
  end

  # On an axis or a diagonal the angle is known exactly, so only the length need be raised. Elsewhere it gives nil.
  def complex_power_on_axis(base, exponent)
    x, y = base.rect
    return if base == 0 || !(x == 0 || y == 0 || x == y || x == -y)

    eighths = [[5, 4, 3], [6, nil, 2], [7, 0, 1]][(x <=> 0) + 1][(y <=> 0) + 1]
    side = (x == 0 ? y : x).abs
    length = eighths.even? ? side**exponent : (2 * side * side)**(exponent / 2) * (exponent.odd? ? side : 1)
    signs = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]][eighths * exponent % 8]
    Primitive.complex(*signs.map { |sign| sign == 0 ? (Float === length ? 0.0 : 0) : sign * length })
  end

  def complex_power(base, exponent)
    return complex_power(Primitive.rational(1, 1) / base, -exponent) if exponent < 0
    return base if exponent == 1

    half = complex_power(base, exponent / 2)
    Primitive.interrupt_point
    exponent.odd? ? half * half * base : half * half
  end

  def rational_zero?(part) = Float === part ? part == 0 : Primitive.responds_to?(part, :to_r) && exact_zero?(part.to_r)

  def complex_as_real(complex, type)
    exact_zero?(complex.imaginary) ? complex.real : raise(RangeError, "can't convert #{complex} into #{type}")
  end

  def complex_text(complex)
    imaginary = complex.imaginary
    negative = Float === imaginary ? !imaginary.nan? && Primitive.float_sign_bit?(imaginary) : imaginary < 0
    text = "#{yield complex.real}#{negative ? '-' : '+'}#{yield imaginary.abs}"
    "#{text}#{'*' unless text.match?(/\d\z/)}i"
  end
end
