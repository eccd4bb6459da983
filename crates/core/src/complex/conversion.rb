# Converting other values, and text, to Complex.
module Kernel
  def Complex(real, imaginary = (single = true), exception: true)
    plain = (Integer === real || Float === real) && (Integer === imaginary || Float === imaginary)
    return Primitive.complex(real, imaginary) if plain
    return Primitive.complex_from_text(real) if single && true == exception && String === real

    Primitive.converting(exception) do
      raise TypeError, "can't convert nil into Complex" if nil == real || (!single && nil == imaginary)

      single ? Primitive.convert_to_complex(real) : Primitive.convert_to_complex_sum(real, imaginary)
    end
  end
  module_function :Complex
end

class String
  def to_c = Primitive.parse_complex(self, false) || Primitive.complex(0, 0)
end

class << Primitive
  def complex_from_text(text) = parse_complex(text, true) || invalid_number(text, "convert")

  def convert_to_complex(value)
    return complex_from_text(value) if String === value
    return convert_explicitly(value, Complex, :to_c) unless Numeric === value

    value.real? ? Primitive.complex(value, 0) : value
  end

  def convert_to_complex_sum(real, imaginary)
    real, imaginary = [real, imaginary].map do |part|
      part = complex_from_text(part) if String === part
      Complex === part && part.imaginary == 0 ? part.real : part
    end
    raise TypeError, "not a real" unless Numeric === real && Numeric === imaginary
    return real if Complex === real && exact_zero?(imaginary)

    real.real? && imaginary.real? ? Primitive.complex(real, imaginary) : real + imaginary * Complex::I
  end
end
