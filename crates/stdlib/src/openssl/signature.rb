module OpenSSL
  # Signatures whose algorithm is named by an AlgorithmIdentifier.
  module Signature
    # The name of each kind of key's algorithm, around that of the digest.
    NAMES = { "rsaEncryption" => "RSA-%s", "id-ecPublicKey" => "ecdsa-with-%s", "DSA" => "dsa_with_%s" }.freeze
    # MD5 is left out, as its collisions let a signature be moved to other content.
    DIGESTS = %w[SHA1 SHA224 SHA256 SHA384 SHA512].freeze

    class << self
      def algorithm(key, digest)
        return Primitive.der_sequence(Primitive.der_id(key.oid)) unless NAMES.key?(key.oid)

        Primitive.der_sequence(Primitive.der_id(name_for(key, Primitive.digest_named(digest || "SHA256")[0])), (ASN1::Null(nil) if PKey::RSA === key))
      end

      # `[algorithm, signature]`, both as DER.
      def make(key, digest, data) = [algorithm(key, digest), ASN1::BitString(key.sign(digest, data)).to_der]

      def valid?(key, (algorithm, signature), data)
        name = Primitive.der_split(algorithm)[0]&.then { Primitive.der_value(it) }
        return name == key.oid && holds?(key, nil, Primitive.der_value(signature), data) unless NAMES.key?(key.oid)

        digest = DIGESTS.find { name_for(key, it) == name }
        !digest.nil? && holds?(key, digest, Primitive.der_value(signature), data)
      rescue ASN1::ASN1Error
        false
      end

      def holds?(key, digest, signature, data)
        (digest.nil? || DIGESTS.include?(digest)) && key.verify(digest, signature, data)
      rescue PKey::PKeyError
        false
      end

      def check_pair(certificate, key, error_class)
        Primitive.openssl_check(certificate, X509::Certificate).check_private_key(key) or raise error_class, "private key does not match certificate"
      end

      private

      def name_for(key, digest) = format(NAMES[key.oid], digest).sub("dsa_with_SHA1", "DSA-SHA1")
    end
  end
  private_constant :Signature
end
