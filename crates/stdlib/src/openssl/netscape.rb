require "openssl/der_reader"

module OpenSSL
  module Netscape
    class SPKIError < OpenSSLError
    end

    # A public key and a challenge, signed with that key.
    class SPKI
      attr_reader :challenge

      def initialize(source = nil)
        return unless source

        bytes = Primitive.to_str(source).b
        DerReader.read(bytes.start_with?("\x30") ? bytes : bytes.unpack1("m"), SPKIError) do |parts|
          signed = parts.enter
          @key, @challenge = signed.take(DerReader::SEQUENCE), signed.value(ASN1::IA5STRING)
          @signature = signed.finish && [parts.take(DerReader::SEQUENCE), parts.take(ASN1::BIT_STRING)]
        end
      end

      def public_key = PKey.read(key_der)
      def sign(key, digest) = tap { @signature = Signature.make(key, digest, body) }
      def verify(key) = !@signature.nil? && Signature.valid?(Primitive.openssl_check(key, PKey::PKey), @signature, body)
      def to_der = Primitive.der_sequence(body, *@signature || raise(SPKIError, "it is not signed"))
      def to_pem = [to_der].pack("m0")
      alias to_s to_pem
      def to_text = Primitive.der_description("Netscape SPKI", challenge:, key: "\n#{public_key.to_text}")

      def challenge=(text)
        @challenge = Primitive.to_str(text).b
      end

      def public_key=(key)
        @key = Primitive.key_public_der(Primitive.key_handle(key))
      end

      private

      def key_der = @key || raise(SPKIError, "its public key is not set")
      def body = Primitive.der_sequence(key_der, ASN1::IA5String(@challenge || ""))
    end
  end
end
