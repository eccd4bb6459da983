require "openssl/der_reader"

module OpenSSL
  # Asking whether certificates are revoked, and answering (RFC 6960).
  module OCSP
    class OCSPError < OpenSSLError
    end

    %w[NOCERTS NOINTERN NOSIGS NOCHAIN NOVERIFY NOEXPLICIT NOCASIGN NODELEGATED NOCHECKS TRUSTOTHER RESPID_KEY NOTIME]
      .each_with_index { |name, bit| const_set(name, 1 << bit) }
    {
      RESPONSE_STATUS: %w[SUCCESSFUL MALFORMEDREQUEST INTERNALERROR TRYLATER - SIGREQUIRED UNAUTHORIZED],
      REVOKED_STATUS: %w[UNSPECIFIED KEYCOMPROMISE CACOMPROMISE AFFILIATIONCHANGED SUPERSEDED CESSATIONOFOPERATION CERTIFICATEHOLD - REMOVEFROMCRL],
      V_CERTSTATUS: %w[GOOD REVOKED UNKNOWN], V_RESPID: %w[NAME KEY]
    }.each { |prefix, names| names.each_with_index { |name, number| const_set("#{prefix}_#{name}", number) unless name == "-" } }
    REVOKED_STATUS_NOSTATUS = -1

    # Names a certificate by its issuer's hashes and its serial number.
    class CertificateId
      attr_reader :serial

      def initialize(subject, issuer = nil, digest = nil) = issuer ? identify(*Primitive.der_certificates([subject, issuer]), digest) : read(subject)
      def hash_algorithm = Primitive.der_id(@digest).ln || @digest.dup
      def issuer_name_hash = @name_hash.unpack1("H*")
      def issuer_key_hash = @key_hash.unpack1("H*")
      def cmp_issuer(other) = issuer == Primitive.openssl_check(other, CertificateId).issuer
      def cmp(other) = cmp_issuer(other) && serial == other.serial
      def to_der = Primitive.der_sequence(Primitive.der_algorithm(@digest), ASN1::OctetString(@name_hash), ASN1::OctetString(@key_hash), @serial)

      protected def issuer = [@digest, @name_hash, @key_hash]

      private

      def hash_of(bytes) = Digest.digest(@digest, bytes)

      def identify(subject, issuer, digest)
        @digest = Primitive.der_id(Primitive.digest_named(digest || "SHA1")[0]).oid
        @name_hash, @key_hash = [subject.issuer.to_der, Primitive.ocsp_key_bits(issuer)].map { hash_of(it) }
        @serial = subject.serial
      end

      def issued_by?(authority)
        [authority.subject.to_der, Primitive.ocsp_key_bits(authority)].map { hash_of(it) } == [@name_hash, @key_hash]
      rescue OpenSSL::Digest::DigestError
        false
      end

      def read(source)
        @digest, @name_hash, @key_hash, @serial =
          DerReader.read(source, OCSPError) { [it.enter.oid, it.value(ASN1::OCTET_STRING), it.value(ASN1::OCTET_STRING), it.value(ASN1::INTEGER)] }
      end
    end

    # What a request and a response share. Its class has `body`, and `signer?` to know its signer's certificate.
    module Message
      NONCE = "1.3.6.1.5.5.7.48.1.2".freeze

      def add_nonce(bytes = nil) = use_nonce(ASN1::OctetString(bytes ? Primitive.to_str(bytes) : Random.random_bytes(16)).to_der)

      protected def nonce = @extensions.find { nonce?(it) }&.value_der

      private

      def nonce?(extension) = Primitive.der_id(extension.oid).oid == NONCE
      def use_nonce(value) = changed { @extensions = [*@extensions.reject { nonce?(it) }, X509::Extension.new(NONCE, value)] }
      def signed_part = @signed_part || body
      def signature_parts = [*@signature, Primitive.der_list(0, @certificates)]

      def changed
        yield
        tap { @signed_part = nil }
      end

      def read_signature(parts)
        @signature = [parts.take(DerReader::SEQUENCE), parts.take(ASN1::BIT_STRING)]
        @certificates = parts.list(0).map { X509::Certificate.new(it) }
      end

      def seal(certificate, key, others, flags, digest)
        Signature.check_pair(certificate, key, OCSPError)
        @certificates = others.nil? || flags.anybits?(NOCERTS) ? [] : [certificate, *Primitive.der_certificates(others)]
        changed { @signature = Primitive.der_guard(OCSPError) { Signature.make(key, digest, body) } }
      end

      # The block, if there is one, judges the signer's trusted path.
      def authentic?(given, store, flags)
        given, store = Primitive.der_certificates(given), Primitive.openssl_check(store, X509::Store)
        known = given.find { signer?(it) }
        signer = known || (@certificates.find { signer?(it) } if flags.nobits?(NOINTERN))
        return false unless @signature && signer && (flags.anybits?(NOSIGS) || Signature.valid?(signer.public_key, @signature, signed_part))
        return true if flags.anybits?(NOVERIFY) || (known && flags.anybits?(TRUSTOTHER))

        validation = Primitive.x509_validation(store, signer, flags.anybits?(NOCHAIN) ? [] : @certificates + given, X509::PURPOSE_OCSP_HELPER)
        validation.error == X509::V_OK && (!block_given? || yield(validation.chain))
      end
    end
    private_constant :Message

    class Request
      include Message

      def initialize(source = nil)
        @entries = @extensions = @certificates = []
        DerReader.read(source, OCSPError) { read(it) } if source
      end

      def certid = (@entries.map { CertificateId.new(Primitive.der_split(it)[0]) } unless @entries.empty?)
      def add_certid(id) = changed { @entries += [Primitive.der_sequence(Primitive.openssl_check(id, CertificateId))] }
      def signed? = !@signature.nil?
      def verify(certificates, store, flags = 0) = authentic?(certificates, store, flags.to_i)
      def to_der = Primitive.der_sequence(signed_part, (Primitive.der_tagged(0, [Primitive.der_sequence(*signature_parts)]) if signed?))

      def sign(certificate, key, others = nil, flags = 0, digest = nil)
        @requester = directory_name(Primitive.openssl_check(certificate, X509::Certificate))
        seal(certificate, key, others, flags.to_i, digest)
      end

      # 1 if the nonces are equal, 0 if they differ, 2 if there is none, 3 if only the response has one, and else -1.
      def check_nonce(response)
        answered = Primitive.openssl_check(response, BasicResponse).nonce
        return answered ? 3 : 2 unless nonce

        answered ? (nonce == answered ? 1 : 0) : -1
      end

      private

      def directory_name(certificate) = Primitive.der_tagged(4, [certificate.subject])
      def signer?(certificate) = @requester == directory_name(certificate)
      def body = Primitive.der_sequence(@requester && Primitive.der_tagged(1, [@requester]), Primitive.der_sequence(*@entries), Primitive.der_list(2, @extensions))

      def read(parts)
        @signed_part = (signed = parts.enter).der
        signed.tagged(0)
        @requester = signed.tagged(1)&.take
        @entries = signed.enter.rest.each { CertificateId.new(DerReader.new(it).take) }
        @extensions = signed.list(2).map { X509::Extension.new(it) }
        parts.tagged(0)&.then { read_signature(it.enter) }
      end
    end
  end
end

class << Primitive
  def ocsp_key_bits(certificate) = der_value(der_split(certificate.__send__(:fields)[:public_key])[1])
end

require "openssl/ocsp_response"
