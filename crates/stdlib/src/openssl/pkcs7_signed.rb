module OpenSSL
  class PKCS7
    class SignerInfo
      include Party

      CONTENT_TYPE, MESSAGE_DIGEST, SIGNING_TIME = (3..5).map { "1.2.840.113549.1.9.#{it}".freeze }
      private_constant :CONTENT_TYPE, :MESSAGE_DIGEST, :SIGNING_TIME

      alias name issuer

      def initialize(certificate, key, digest)
        identify(certificate)
        Signature.check_pair(certificate, key, PKCS7Error)
        raise PKCS7Error, "signing not supported for this key type" unless Signature::NAMES.key?(key.oid)

        @key = key
        @digest, = Primitive.digest_named(digest)
      end

      def signed_time = attribute(SIGNING_TIME)&.then { Primitive.der_value(it) } || raise(PKCS7Error, "it has no signing time")
      def to_der = @der&.dup || raise(PKCS7Error, "nothing has been signed")

      private

      def digest_algorithm = Primitive.der_algorithm(@digest)

      def attribute(type)
        found = @attributes&.map { DerReader.new(it) }&.find { it.oid == type }
        found&.enter(DerReader::SET)&.take
      end

      # With `extra` nil, the content itself is signed. One that was read from a message keeps its signature.
      def sign(content, type, extra)
        return unless @key

        facts = { CONTENT_TYPE => Primitive.der_id(type), SIGNING_TIME => Primitive.der_time(Time.now.utc),
                  MESSAGE_DIGEST => ASN1::OctetString(Digest.digest(@digest, content)) }
        @attributes = extra && facts.merge(extra).map { |name, value| Primitive.der_sequence(Primitive.der_id(name), Primitive.der_set([value])) }.sort
        @signature = @key.sign(@digest, signed_bytes(content))
        algorithm = PKey::RSA === @key ? Primitive.der_algorithm(@key.oid) : Signature.algorithm(@key, @digest)
        @der = Primitive.der_sequence(1, identity, digest_algorithm, @attributes && Primitive.der_tagged(0, @attributes), algorithm, ASN1::OctetString(@signature))
      end

      def signed_bytes(content) = @attributes ? Primitive.der_tagged(ASN1::SET, @attributes, :UNIVERSAL) : content

      def signed?(content, type, certificate)
        return false unless @signature && Signature.holds?(certificate.public_key, @digest, @signature, signed_bytes(content))
        return true unless @attributes

        attribute(MESSAGE_DIGEST) == ASN1::OctetString(Digest.digest(@digest, content)).to_der &&
          [nil, Primitive.der_id(type).to_der].include?(attribute(CONTENT_TYPE))
      rescue ASN1::ASN1Error
        false
      end

      def read(parts)
        @der = parts.der
        parts.take(ASN1::INTEGER)
        read_identity(parts.enter)
        @digest = Primitive.der_name(parts.enter.oid)
        @attributes = parts.tagged(0)&.rest
        parts.take(DerReader::SEQUENCE)
        @signature = parts.value(ASN1::OCTET_STRING)
      end
    end
    Signer = SignerInfo

    def self.sign(certificate, key, data, others = nil, flags = 0)
      flags, data = flags.to_i, Primitive.pem_source(data)
      new.tap do |message|
        message.type = :signed
        message.add_signer(SignerInfo.new(certificate, key, "SHA256"))
        message.certificates = [certificate, *Primitive.der_certificates(others)] if flags.nobits?(NOCERTS)
        message.detached = flags.anybits?(DETACHED)
        message.__send__(:sign_content, Mime.canonical(data, flags), ({} if flags.nobits?(NOATTR)))
        Primitive.set_ivar(message, :data, data)
      end
    end

    def signers = @signers.dup
    def certificates = (@certificates.dup unless @certificates.empty?)
    def crls = (@crls.dup unless @crls.empty?)
    def detached? = @type == :signed && @content.nil?
    alias detached detached?
    def add_signer(signer) = tap { @signers += [Primitive.openssl_check(signer, SignerInfo).dup] if need(:signed) }
    def add_certificate(certificate) = tap { self.certificates = [*@certificates, certificate] }
    def add_crl(list) = tap { self.crls = [*@crls, list] }

    def certificates=(all)
      @certificates = Primitive.der_certificates(all) if need(:signed)
    end

    def crls=(all)
      @crls = Primitive.openssl_check(all, Array).map { Primitive.openssl_check(it, X509::CRL) } if need(:signed)
    end

    def detached=(is_detached)
      raise PKCS7Error, "must specify a boolean" unless [true, false].include?(is_detached)

      @content = nil if need(:signed) && (@is_detached = is_detached)
    end

    # Afterwards `data` is what was signed, and `error_string` why it failed.
    def verify(given, store, content = nil, flags = 0)
      given, flags = Primitive.der_certificates(given), flags.to_i
      Primitive.openssl_check(store, X509::Store)
      content ||= @data if detached?
      content = content ? Primitive.pem_source(content) : @content
      check_signers(content, given, store, flags, X509::PURPOSE_SMIME_SIGN)
      @data = Mime.payload(content, flags)
      @error_string = nil
      true
    rescue PKCS7Error => error
      @data = +"" unless detached? && @data
      @error_string = error.message
      false
    end

    private

    def sign_content(content, attributes = {})
      @signers.each { it.__send__(:sign, content, @content_type, attributes) }
      @content = (content unless @is_detached)
    end

    # Gives each signer's certificate. `helpers` may complete a path.
    def check_signers(content, given, store, flags, role, helpers = [])
      need(:signed)
      raise PKCS7Error, "no content" unless content
      raise PKCS7Error, "no signatures on data" if @signers.empty?

      @signers.map do |signer|
        certificate = [*given, *(@certificates if flags.nobits?(NOINTERN))].find { signer.__send__(:is?, it) }
        raise PKCS7Error, "signer certificate not found" unless certificate

        validation = Primitive.x509_validation(store, certificate, flags.anybits?(NOCHAIN) ? [] : @certificates + helpers, role) if flags.nobits?(NOVERIFY)
        raise PKCS7Error, "certificate verify error (#{validation.error_string})" if validation&.error&.nonzero?

        flags.anybits?(NOSIGS) || signer.__send__(:signed?, content, @content_type, certificate) ? certificate : raise(PKCS7Error, "signature failure")
      end
    end

    def signed_body
      content = Primitive.der_sequence(Primitive.der_id(@content_type), @content && Primitive.der_tagged(0, [@wrapped&.[](@content) || ASN1::OctetString(@content)]))
      lists = [@certificates, @crls].each_with_index.map { |all, number| Primitive.der_tagged(number, all) unless all.empty? }
      Primitive.der_sequence(@content_type == TYPES[:data] ? 1 : 3, Primitive.der_set(@signers.map { it.__send__(:digest_algorithm) }.uniq), content,
                             *lists, Primitive.der_set(@signers))
    end

    def read_signed(parts)
      parts.take(ASN1::INTEGER) && parts.take(DerReader::SET)
      @content_type = (content = parts.enter).oid
      # Content of another type need not be an octet string. Either way, what is signed lacks the tag and the length.
      content.tagged(0)&.take&.then { @wrapped = { (@content = ASN1::Coding.open(it)[1]) => it } }
      @certificates, @crls = [X509::Certificate, X509::CRL].each_with_index.map { |owner, number| parts.tagged(number)&.rest&.map { owner.new(it) } || [] }
      @signers = parts.enter(DerReader::SET).rest.map { |der| SignerInfo.allocate.tap { it.__send__(:read, DerReader.new(der)) } }
    end
  end
end
