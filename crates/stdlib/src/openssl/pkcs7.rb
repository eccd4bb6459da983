require "openssl/der_reader"

module OpenSSL
  # Signed or encrypted messages (RFC 2315). What is particular to each type is in its own file.
  class PKCS7
    class PKCS7Error < OpenSSLError
    end

    %w[TEXT NOCERTS NOSIGS NOCHAIN NOINTERN NOVERIFY DETACHED BINARY NOATTR NOSMIMECAP].each_with_index { |name, bit| const_set(name, 1 << bit) }
    TYPES = %i[data signed enveloped signedAndEnveloped digest encrypted].each.with_index(1).to_h { |name, number| [name, "1.2.840.113549.1.7.#{number}"] }.freeze
    private_constant :TYPES

    attr_reader :type, :data
    attr_accessor :error_string

    def initialize(source = nil)
      clear
      return unless source

      DerReader.read(Primitive.pem_candidates(source, "PKCS7", "PKCS #7 SIGNED DATA", "CMS")[0] || "", PKCS7Error) { read(it) }
    end

    def type=(name)
      raise PKCS7Error, %(unknown type "#{name}") unless TYPES.key?(name.to_sym)

      clear
      @type = name.to_sym
    end

    def add_data(data)
      data = Primitive.pem_source(data)
      case @type
      when :data then @content = data
      when :signed then sign_content(data)
      when :enveloped then encrypt_content(data)
      else raise PKCS7Error, "unsupported content type"
      end
      @data = nil
      data
    end
    alias data= add_data

    def to_der = Primitive.der_sequence(Primitive.der_id(TYPES[@type] || raise(PKCS7Error, "its type is not set")), Primitive.der_tagged(0, [body]))
    def to_pem = Primitive.pem_text("PKCS7", to_der)
    alias to_s to_pem

    def to_text
      people = { signers:, recipients: }.transform_values { |all| all.map { "#{it.issuer.to_utf8} ##{it.serial}" }.join("; ") }
      Primitive.der_description("PKCS7", type:, **people, certificates: @certificates.map { it.subject.to_utf8 }.join("; "))
    end

    private

    def clear
      @signers = @recipients = @certificates = @crls = []
      @content = @unread = nil
      @content_type = TYPES[:data]
    end

    def need(type) = @type == type || raise(PKCS7Error, "wrong content type")

    def body
      case @type
      when :data then ASN1::OctetString(@content || "")
      when :signed then signed_body
      when :enveloped then enveloped_body
      else @unread || raise(PKCS7Error, "unsupported content type")
      end
    end

    def read(parts)
      @type = TYPES.key(parts.oid) or raise PKCS7Error, "unsupported content type"
      contents = parts.tagged(0) or raise PKCS7Error, "PKCS7 does not contain any data"
      case @type
      when :data then @content = contents.value(ASN1::OCTET_STRING)
      when :signed then read_signed(contents.enter)
      when :enveloped then read_enveloped(contents.enter)
      else @unread = contents.take
      end
    end

    # Names a certificate by its issuer and serial number.
    module Party
      attr_reader :issuer, :serial

      private

      def identify(certificate) = (@issuer, @serial = Primitive.openssl_check(certificate, X509::Certificate).issuer, certificate.serial)
      def read_identity(parts) = (@issuer, @serial = X509::Name.new(parts.take(DerReader::SEQUENCE)), parts.value(ASN1::INTEGER))
      def identity = Primitive.der_sequence(@issuer, @serial)
      def is?(certificate) = @issuer == certificate.issuer && @serial == certificate.serial
    end
    private_constant :Party
  end
end

%w[signed enveloped smime].each { require "openssl/pkcs7_#{it}" }
