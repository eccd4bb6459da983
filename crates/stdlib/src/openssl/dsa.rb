module OpenSSL
  module PKey
    class DSA < PKey
      include Traditional

      NUMBERS = %w[p q g pub_key priv_key].freeze
      private_constant :NUMBERS

      def self.generate(bits) = new(Primitive.to_c_int(bits))

      def initialize(source = nil, password = nil, &)
        raise ArgumentError, "OpenSSL::PKey::DSA.new cannot be called without arguments; keys are immutable" if source.nil?

        options = { dsa_paramgen_bits: source, dsa_paramgen_q_bits: source < 2048 ? 160 : 256 } if Integer === source
        options ? become(Primitive.key_object(Primitive.key_generate("DSA", Primitive.key_options(options)))) : adopt(DSA, source, password, &)
      end

      def params
        NUMBERS.zip(private? ? numbers_in(to_der).drop(1) : public_parts.then { |group, key| numbers_in(group) << Primitive.der_value(key) }).to_h
      end

      NUMBERS.each { |name| define_method(name) { params[name] } }
      %i[set_key set_pqg].each { |name| define_method(name) { |*| immutable("dsa##{name}") } }

      def public_key = OpenSSL::PKey.read(public_to_der)
      def syssign(sum) = sign_raw(nil, sum)
      def sysverify(sum, signature) = verify_raw(nil, signature, sum)

      private

      def generate_alike = raise(PKeyError, "cannot generate a DSA key from another's parameters")
    end
  end
end
