class OpenSSL::PKey::EC
  # One of the named curves, each of which has a cofactor of 1.
  class Group
    class Error < OpenSSL::OpenSSLError
    end

    NIST_NAMES = { "P-224" => "secp224r1", "P-256" => "prime256v1", "P-384" => "secp384r1", "P-521" => "secp521r1" }.freeze
    private_constant :NIST_NAMES

    # Nil for a name that is no curve's.
    def self.named(name) = NIST_NAMES.fetch(name = Primitive.to_str(name), name).then { new(it) if Primitive.ec_size(it) }

    attr_reader :degree, :point_conversion_form

    def initialize(source, *numbers)
      raise ArgumentError, "wrong number of arguments (given #{numbers.size + 1}, expected 1 or 4)" unless [0, 3].include?(numbers.size)
      raise Error, "only named curves are supported" unless numbers.empty?

      der, = Primitive.pem_blocks(text = Primitive.pem_source(source)).assoc("EC PARAMETERS")&.last || (text if text.start_with?("\x06"))
      @name = der ? Primitive.der_guard(Error) { Primitive.der_value(der).to_s } : NIST_NAMES.fetch(text, text)
      @degree, @order = Primitive.ec_size(@name) || raise(Error, "unknown curve name (#{@name})")
      @point_conversion_form = Group === source ? source.point_conversion_form : :uncompressed
    end

    def curve_name = @name.dup
    def order = @order.to_bn
    def cofactor = 1.to_bn
    def generator = Point.new(self, Primitive.ec_multiply(@name, nil, 1))
    def asn1_flag = NAMED_CURVE
    def ==(other) = Group === other && @name == other.curve_name
    alias eql? ==
    def hash = @name.hash
    def to_der = Primitive.der_id(@name).to_der
    def to_pem = Primitive.pem_text("EC PARAMETERS", to_der)

    def asn1_flag=(flag)
      raise Error, "only named curves are supported" unless flag == NAMED_CURVE
    end

    def point_conversion_form=(form)
      raise ArgumentError, "unsupported point conversion form #{form.inspect}" unless %i[uncompressed compressed hybrid].include?(form)

      @point_conversion_form = form
    end
  end

  class Point
    class Error < OpenSSL::OpenSSLError
    end

    INFINITY = "\0".b.freeze
    private_constant :INFINITY

    attr_reader :group

    def initialize(source, octets = nil)
      @group = Point === source ? source.group : Primitive.openssl_check(source, Group)
      octets = source.to_octet_string(:uncompressed) if Point === source
      octets = octets.zero? ? nil : octets.to_s(2) if OpenSSL::BN === octets
      @octets = octets ? Primitive.ec_point(@group.curve_name, Primitive.to_str(octets)) : INFINITY
    end

    def ==(other) = Point === other && @group == other.group && @octets == other.to_octet_string(:uncompressed)
    alias eql? ==
    def hash = @octets.hash
    def infinity? = @octets == INFINITY
    def set_to_infinity! = tap { @octets = INFINITY }
    def invert! = tap { @octets = times(@octets, -1) }
    def to_bn(form = @group.point_conversion_form) = OpenSSL::BN.new(to_octet_string(form), 2)
    def add(other) = plus(@octets, Primitive.openssl_check(other, Point).to_octet_string(:uncompressed))

    # No other point can be made.
    def on_curve? = true

    # `factor` times this point, plus `of_generator` times the generator.
    def mul(factor, of_generator = nil) = plus(times(@octets, factor), of_generator ? times(nil, of_generator) : INFINITY)

    def to_octet_string(form)
      kind = { uncompressed: 4, compressed: 2, hybrid: 6 }.fetch(form) { raise ArgumentError, "unsupported point conversion form #{form.inspect}" }
      return @octets.dup if infinity? || form == :uncompressed

      [kind + (@octets.getbyte(-1) & 1)].pack("C") + @octets.byteslice(1, form == :hybrid ? @octets.size : @octets.size / 2)
    end

    private

    def plus(one, other) = Point.new(@group, Primitive.ec_add(@group.curve_name, one, other))
    def times(octets, factor) = Primitive.ec_multiply(@group.curve_name, octets, Primitive.bn_value(factor) % @group.order.to_i)
  end
end
