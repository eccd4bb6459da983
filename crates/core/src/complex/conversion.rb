# Converting other values, and text, to Complex.
module Kernel
  def Complex(real, imaginary = (single = true), exception: true)
    plain = (Integer === real || Float === real) && (Integer === imaginary || Float === imaginary)
    return Primitive.complex(real, imaginary) if plain

    Primitive.converting(exception) do
      raise TypeError, "can't convert nil into Complex" if nil == real || (!single && nil == imaginary)

      single ? Primitive.convert_to_complex(real) : Primitive.convert_to_complex_sum(real, imaginary)
    end
  end
  module_function :Complex
end

class String
  def to_c = Primitive.scan_complex(Primitive.numeric_text(self).b.lstrip)&.first || Primitive.complex(0, 0)
end

class << Primitive
  # The real number at the start of `text`, and the rest; nil if there is none.
  def scan_real(text)
    match = quiet_match(%r{\A[-+]?(?:\d+(?:_\d+)*(?:\.\d+(?:_\d+)*)?|\.\d+(?:_\d+)*)
                         (?:[eE][-+]?\d+(?:_\d+)*)?(/\d+(?:_\d+)*)?}x, text)
    return unless match

    [match[1] ? match[0].to_r : match[0].match?(/[.eE]/) ? match[0].to_f : match[0].to_i, match.post_match]
  end

  # As `scan_real`, for a multiple of i.
  def scan_imaginary(text)
    number, rest = scan_real(text) || [text.start_with?("-") ? -1 : 1, text.start_with?("+", "-") ? text[1..] : text]
    [number, rest[1..]] if rest.start_with?("i", "I", "j", "J")
  end

  def scan_complex(text)
    imaginary, rest = scan_imaginary(text)
    return [Primitive.complex(0, imaginary), rest] if imaginary

    real, rest = scan_real(text)
    return unless real

    angle, after = scan_real(rest[1..]) if rest.start_with?("@")
    return [complex_polar(real, angle), after] if angle

    imaginary, after = scan_imaginary(rest) if rest.start_with?("+", "-")
    [Primitive.complex(real, imaginary || 0), after || rest]
  end

  def complex_from_text(text) = scan_whole_number(text) { |bytes| scan_complex(bytes) }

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
