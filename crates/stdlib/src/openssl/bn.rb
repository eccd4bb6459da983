module OpenSSL
  class BNError < OpenSSLError
  end

  # An Integer that can change. Its bits are those of its magnitude, and its divisions round towards zero.
  class BN
    include Comparable

    CONSTTIME = 4

    class << self
      # `top` is -1 for any top bit, 0 to set it, and 1 to set the next one too.
      def rand(bits, top = 0, is_odd = false)
        bits = Primitive.to_c_int(bits)
        forced = (Primitive.to_c_int(top) + 1).clamp(0, 2)
        raise BNError, "bits too small" if bits < [forced, is_odd ? 1 : 0].max

        value = new(Random.random_bytes((bits + 7) / 8), 2).to_i & ((1 << bits) - 1)
        new(value | (((1 << forced) - 1) << (bits - forced)) | (is_odd ? 1 : 0))
      end
      alias pseudo_rand rand

      def rand_range(limit)
        limit = Primitive.bn_value(limit)
        raise BNError, "invalid range" if limit < 1

        loop { rand(limit.bit_length, -1).then { return it if it < limit } }
      end
      alias pseudo_rand_range rand_range

      def generate_prime(bits, is_safe = true, step = nil, remainder = nil)
        new(Primitive.bn_generate_prime(Primitive.to_c_int(bits), is_safe != false, *[step, remainder].map { it && Primitive.bn_value(it) }))
      end
    end

    def initialize(source, base = 10)
      raise ArgumentError, "invalid value" if source.nil?

      @value = Integer === source || BN === source ? source.to_i : parse(Primitive.to_str(source), Primitive.to_c_int(base))
    end

    def to_i = @value
    alias to_int to_i
    def to_bn = self
    def hash = [BN, @value].hash
    def eql?(other) = BN === other && @value == other.to_i
    def ==(other) = (Integer === other || BN === other) && @value == other.to_i
    alias === ==
    def cmp(other) = @value <=> Primitive.bn_value(other)
    alias <=> cmp
    def ucmp(other) = @value.abs <=> Primitive.bn_value(other).abs
    def num_bits = @value.abs.bit_length
    def num_bytes = (num_bits + 7) / 8
    def zero? = @value == 0
    def one? = @value == 1
    def odd? = @value.odd?
    def negative? = @value < 0
    def inspect = "#<#{self.class} #{@value}>"
    def pretty_print(printer) = printer.text(inspect)
    def get_flags(mask) = @flags.to_i & mask
    def set_flags(flags) = (@flags = @flags.to_i | flags).then { nil }
    def copy(other) = change(Primitive.bn_value(other))

    def coerce(other)
      return [other, self] if BN === other
      return [other, to_s] if String === other

      Integer === other ? [other, @value] : raise(TypeError, "Don't know how to coerce")
    end

    # Base 2 means its bytes, and 0 those after their count, with a sign bit.
    def to_s(base = 10)
      case Primitive.to_c_int(base)
      when 10 then @value.to_s
      when 16 then zero? ? +"0" : "#{"-" if negative?}#{to_s(2).unpack1("H*").upcase}"
      when 2 then Primitive.bn_bytes(@value.abs, num_bytes)
      when 0
        size = zero? ? 0 : (num_bits / 8) + 1
        [size].pack("N") + Primitive.bn_bytes(negative? ? @value.abs | (1 << ((size * 8) - 1)) : @value, size)
      else raise ArgumentError, "invalid radix: #{base}"
      end
    end

    %i[+ - * gcd].each { |name| define_method(name) { |other| BN.new(@value.public_send(name, Primitive.bn_value(other))) } }
    { mod_add: :+, mod_sub: :-, mod_mul: :* }.each do |name, operator|
      define_method(name) { |other, modulus| BN.new(public_send(operator, other).to_i % divisor(modulus).abs) }
    end

    def +@ = BN.new(@value)
    def -@ = BN.new(-@value)
    def abs = BN.new(@value.abs)
    def sqr = self * self
    def **(other) = BN.new(@value**Primitive.bn_value(other).abs)
    def %(other) = BN.new(@value.remainder(divisor(other)))
    def /(other) = (self % other).then { [BN.new((@value - it.to_i) / divisor(other)), it] }
    def <<(count) = BN.new(@value << count_of(count))
    def >>(count) = BN.new(signed(@value.abs >> count_of(count)))
    def lshift!(count) = copy(self << count)
    def rshift!(count) = copy(self >> count)
    def bit_set?(index) = @value.abs[Primitive.to_c_int(index)] == 1
    def set_bit!(index) = change(signed(@value.abs | (1 << count_of(index))))
    def clear_bit!(index) = change(signed(@value.abs & ~(1 << count_of(index))))
    def mask_bits!(count) = change(signed(@value.abs & ((1 << count_of(count)) - 1)))
    def mod_sqr(modulus) = mod_mul(self, modulus)
    def mod_inverse(modulus) = modular(modulus) { |value, size| Primitive.bn_inverse(value, size) }
    def mod_sqrt(prime) = modular(prime) { |value, size| Primitive.bn_square_root(value, size) }
    def prime?(_checks = nil) = @value > 1 && Primitive.bn_prime?(@value)
    def prime_fasttest?(*) = prime?

    def mod_exp(exponent, modulus)
      is_secret = [self, exponent, modulus].any? { BN === it && it.get_flags(CONSTTIME) != 0 }
      raise BNError, "constant time needs an odd modulus" if is_secret && Primitive.bn_value(modulus).even?

      modular(modulus) { |base, size| Primitive.bn_power(base, Primitive.bn_value(exponent).abs, size) }
    end

    private

    def signed(magnitude) = negative? ? -magnitude : magnitude
    def change(value) = tap { @value = value }
    def divisor(other) = Primitive.bn_value(other).nonzero? || raise(BNError, "div by zero")
    def count_of(bits) = Primitive.to_c_int(bits).tap { raise BNError, "invalid shift" if it < 0 }
    def modular(modulus) = divisor(modulus).abs.then { BN.new(yield(@value % it, it)) }

    def parse(text, base)
      case base
      when 10, 16
        raise ArgumentError, "string contains null byte" if text.include?("\0")

        text.b[base == 10 ? /\A-?\d+/ : /\A-?\h+/]&.to_i(base) or raise BNError, "invalid number"
      when 2 then text.unpack1("H*").to_i(16)
      when 0
        raise BNError, "encoding error" unless text.unpack1("N") == text.bytesize - 4

        value, sign = parse(text.byteslice(4..), 2), 1 << (((text.bytesize - 4) * 8) - 1)
        value.anybits?(sign) ? sign - value : value
      else raise ArgumentError, "invalid radix: #{base}"
      end
    end
  end
end

class Integer
  def to_bn = OpenSSL::BN.new(self)
end

class << Primitive
  def bn_value(number) = Integer === number || OpenSSL::BN === number ? number.to_i : raise(TypeError, "Cannot convert into OpenSSL::BN")

  # A natural number in `size` bytes, the highest first.
  def bn_bytes(value, size) = size == 0 ? "".b : [value.to_s(16).rjust(size * 2, "0")].pack("H*")
end
