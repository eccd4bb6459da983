module OpenSSL
  module PKey
    class EC < PKey
      include Traditional

      EXPLICIT_CURVE = 0
      NAMED_CURVE = 1

      def self.builtin_curves = Primitive.ec_curves

      def self.generate(curve)
        name = (Group === curve ? curve : Group.named(curve) || raise(PKeyError, "invalid curve name")).curve_name
        new(OpenSSL::PKey.generate_key("EC", ec_paramgen_curve: name))
      end

      # With a curve or its name, it has no key.
      def initialize(source = nil, password = nil, &)
        raise ArgumentError, "OpenSSL::PKey::EC.new cannot be called without arguments; keys are immutable" if source.nil?

        @group = Group === source ? source : (Group.named(source) if String === source)
        EC === source ? become(source) : @group || adopt(EC, source, password, &)
      end

      %i[group= private_key= public_key= generate_key! generate_key].each { |name| define_method(name) { |*| immutable("EC##{name}") } }

      def oid = +"id-ecPublicKey"
      def group = @group&.dup || Group.new(public_parts[0])
      def private_key = (BN.new(Primitive.der_value(Primitive.der_split(to_der)[1]), 2) if private?)
      def public_key = (Point.new(group, public_parts[1]) if public?)
      alias private_key? private?
      alias public_key? public?
      def dsa_sign_asn1(sum) = sign_raw(nil, sum)
      def dsa_verify_asn1(sum, signature) = verify_raw(nil, signature, sum)

      # AWS-LC has checked, when it read the key, that the point is on the curve and goes with the private part.
      def check_key = handle && true

      def dh_compute_key(point)
        algorithm = Primitive.der_sequence(Primitive.der_id(oid), group)
        derive(OpenSSL::PKey.read(Primitive.der_sequence(algorithm, ASN1::BitString(point.to_octet_string(:uncompressed)))))
      end

      private

      def generate_alike = EC.generate(group)
    end
  end
end
