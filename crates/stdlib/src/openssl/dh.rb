module OpenSSL
  module PKey
    # Diffie-Hellman in a finite field. Only its parameters have a stored form.
    class DH < PKey
      NUMBERS = %w[p q g pub_key priv_key].freeze
      private_constant :NUMBERS

      def self.generate(bits, generator = 2) = new(Primitive.to_c_int(bits), generator)

      def initialize(source = nil, generator = 2)
        raise ArgumentError, "OpenSSL::PKey::DH.new cannot be called without arguments; keys are immutable" if source.nil?

        if Integer === source
          @field = [Primitive.dh_generate_prime(source, Primitive.to_c_int(generator)), nil, generator]
          @private, @public = Primitive.dh_generate_key(*@field)
        else
          @field = Primitive.pem_candidates(source, "DH PARAMETERS").lazy.filter_map { field_in(it) }.first or raise PKeyError, "could not parse pkey"
        end
      end

      def params = NUMBERS.zip([*@field, @public, @private].map { it&.to_bn }).to_h
      NUMBERS.each { |name| define_method(name) { params[name] } }
      %i[set_key set_pqg generate_key!].each { |name| define_method(name) { |*| immutable("dh##{name}") } }

      def oid = +"dhKeyAgreement"
      def public? = !@public.nil?
      def private? = !@private.nil?
      def params_ok? = Primitive.dh_sound?(*@field)
      def public_key = DH.new(to_der)
      def to_der = Primitive.der_sequence(@field[0], @field[2])

      def public_to_der
        algorithm = Primitive.der_sequence(Primitive.der_id(oid), to_der)
        Primitive.der_sequence(algorithm, ASN1::BitString(ASN1::Integer(pub_key).to_der))
      end

      def export = Primitive.pem_text("DH PARAMETERS", to_der)
      alias to_pem export
      alias to_s export

      def compute_key(peer) = Primitive.dh_shared_secret(*@field, @private || raise(PKeyError, "private key is needed"), Primitive.bn_value(peer))

      def derive(peer)
        raise PKeyError, "the keys have different parameters" unless DH === peer && peer.to_der == to_der && peer.public?

        compute_key(peer.pub_key)
      end

      private

      def generate_alike = dup.__send__(:make_keys)
      def make_keys = tap { @private, @public = Primitive.dh_generate_key(*@field) }

      def field_in(der)
        prime, generator, *rest = numbers = ASN1.decode(der).then { ASN1::Sequence === it ? it.value : [] }
        [prime.value.to_i, nil, generator.value.to_i] if generator && rest.size < 2 && numbers.all?(ASN1::Integer)
      rescue ASN1::ASN1Error
        nil
      end
    end
  end
end
