module OpenSSL
  class PKCS7
    class RecipientInfo
      include Party

      attr_reader :enc_key

      def initialize(certificate)
        identify(certificate)
        @key = certificate.public_key
        raise PKCS7Error, "encryption not supported for this key type" unless PKey::RSA === @key
      end

      def to_der
        raise PKCS7Error, "nothing has been encrypted" unless @enc_key

        Primitive.der_sequence(0, identity, @algorithm || Primitive.der_algorithm("rsaEncryption"), ASN1::OctetString(@enc_key))
      end

      private

      def seal(secret) = @enc_key = (@key || raise(PKCS7Error, "the recipient's key is not known")).encrypt(secret)

      def unseal(key)
        key.decrypt(@enc_key)
      rescue PKey::PKeyError
        nil
      end

      def read(parts)
        parts.take(ASN1::INTEGER)
        read_identity(parts.enter)
        @algorithm = parts.take(DerReader::SEQUENCE)
        @enc_key = parts.value(ASN1::OCTET_STRING)
      end
    end

    def self.encrypt(certificates, data, cipher = nil, flags = 0)
      raise ArgumentError, %(a cipher must be given, such as "aes-256-cbc": the old default, RC2-40-CBC, is broken) unless cipher

      data = Primitive.pem_source(data)
      new.tap do |message|
        message.type = :enveloped
        message.cipher = cipher
        Primitive.der_certificates(certificates).each { message.add_recipient(RecipientInfo.new(it)) }
        message.add_data(Mime.canonical(data, flags.to_i))
        Primitive.set_ivar(message, :data, data)
      end
    end

    def recipients = @recipients.dup
    def add_recipient(recipient) = tap { @recipients += [Primitive.openssl_check(recipient, RecipientInfo).dup] if need(:enveloped) }

    def cipher=(cipher)
      need(:enveloped)
      @cipher = (Cipher === cipher ? cipher : Cipher.new(cipher)).name
      new_cipher
    end

    def decrypt(key, certificate = nil, flags = 0)
      need(:enveloped)
      raise ArgumentError, "private key is needed" unless Primitive.openssl_check(key, PKey::PKey).private?

      Signature.check_pair(certificate, key, PKCS7Error) if certificate
      candidates = certificate ? @recipients.select { it.__send__(:is?, certificate) } : @recipients
      raise PKCS7Error, "no recipient matches certificate" if candidates.empty?

      Mime.payload(decrypt_content(candidates.map { it.__send__(:unseal, key) }), flags.to_i)
    end

    private

    def new_cipher = @cipher&.end_with?("-CBC") ? Cipher.new(@cipher) : raise(PKCS7Error, "the cipher must be one in CBC mode")

    def encrypt_content(content)
      cipher = new_cipher.encrypt
      secret = cipher.random_key
      @parameters = ASN1::OctetString(cipher.random_iv).to_der
      @recipients.each { it.__send__(:seal, secret) }
      @content = cipher.update(content) + cipher.final
    end

    # A key that RSA refuses is replaced by a random one, so that the error does not tell which step failed (RFC 3218).
    def decrypt_content(secrets)
      cipher = new_cipher.decrypt
      fallback = cipher.random_key
      cipher.key = secrets.find { it&.bytesize == cipher.key_len } || fallback
      cipher.iv = ASN1::Coding.open(@parameters)[1]
      cipher.update(@content || raise(PKCS7Error, "no content")) + cipher.final
    rescue Cipher::CipherError, ArgumentError
      raise PKCS7Error, "decrypt error", cause: nil
    end

    def enveloped_body
      raise PKCS7Error, "nothing has been encrypted" unless @parameters

      algorithm = Primitive.der_sequence(Primitive.der_id(@cipher), @parameters)
      content = Primitive.der_sequence(Primitive.der_id(@content_type), algorithm, @content && ASN1::OctetString(@content, 0, :IMPLICIT))
      Primitive.der_sequence(0, Primitive.der_set(@recipients), content)
    end

    def read_enveloped(parts)
      parts.take(ASN1::INTEGER)
      @recipients = parts.enter(DerReader::SET).rest.map { |der| RecipientInfo.allocate.tap { it.__send__(:read, DerReader.new(der)) } }
      @content_type = (content = parts.enter).oid
      @cipher = Primitive.der_name((algorithm = content.enter).oid)
      @parameters = algorithm.take
      pieces = content.tagged(0)&.rest || content.maybe(0x80)&.then { [it] }
      @content = pieces&.map { ASN1::Coding.open(it)[1] }&.join
    end
  end
end
