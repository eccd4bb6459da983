module OpenSSL
  module PKey
    class RSA < PKey
      include Traditional

      PKCS1_PADDING, SSLV23_PADDING, NO_PADDING, PKCS1_OAEP_PADDING = *1..4
      NUMBERS = %w[n e d p q dmp1 dmq1 iqmp].freeze
      private_constant :NUMBERS

      def self.generate(bits, exponent = 65_537) = new(Primitive.to_c_int(bits), exponent)

      def initialize(source = nil, password = nil, &)
        raise ArgumentError, "OpenSSL::PKey::RSA.new cannot be called without arguments; keys are immutable" if source.nil?

        options = { rsa_keygen_bits: source, rsa_keygen_pubexp: password || 65_537 }
        Integer === source ? become(OpenSSL::PKey.generate_key("RSA", options)) : adopt(RSA, source, password, &)
      end

      def params = NUMBERS.zip(private? ? numbers_in(to_der).drop(1) : numbers_in(public_parts[1])).to_h
      NUMBERS.each { |name| define_method(name) { params[name] } }
      %i[set_key set_factors set_crt_params].each { |name| define_method(name) { |*| immutable("rsa##{name}") } }

      def public_key = OpenSSL::PKey.read(public_to_der)
      def public_encrypt(data, padding = PKCS1_PADDING) = encrypt(data, padded(padding))
      def private_decrypt(data, padding = PKCS1_PADDING) = decrypt(data, padded(padding))
      def private_encrypt(data, padding = PKCS1_PADDING) = sign_raw(nil, data, padded(padding))
      def public_decrypt(data, padding = PKCS1_PADDING) = verify_recover(nil, data, padded(padding))
      def sign_pss(digest, data, salt_length:, mgf1_hash:) = sign(digest, data, pss(salt_length, :max, mgf1_hash))
      def verify_pss(digest, signature, data, salt_length:, mgf1_hash:) = verify(digest, signature, data, pss(salt_length, :auto, mgf1_hash))

      private

      def generate_alike = RSA.new(n.num_bits)

      def padded(padding)
        modes = { PKCS1_PADDING => "pkcs1", NO_PADDING => "none", PKCS1_OAEP_PADDING => "oaep" }
        { rsa_padding_mode: modes.fetch(padding) { raise PKeyError, "unsupported padding mode" } }
      end

      def pss(salt_length, other_word, hash)
        raise ArgumentError, "unsupported salt length type" if Symbol === salt_length && ![:digest, other_word].include?(salt_length)

        length = Symbol === salt_length ? (salt_length == :digest ? -1 : -2) : Primitive.to_c_int(salt_length)
        { rsa_padding_mode: "pss", rsa_pss_saltlen: length, rsa_mgf1_md: Primitive.digest_named(hash)[0] }
      end
    end
  end
end
