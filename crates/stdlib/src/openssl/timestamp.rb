require "openssl/pkcs7"

module OpenSSL
  # An authority's signed word that a digest existed at some time (RFC 3161).
  module Timestamp
    class TimestampError < OpenSSLError
    end

    TOKEN_TYPE = "1.2.840.113549.1.9.16.1.4".freeze
    # The attributes by which a token names its signer's certificate, with the digest that each uses by default.
    CERTIFICATE_ATTRIBUTES = { "1.2.840.113549.1.9.16.2.47" => "SHA256", "1.2.840.113549.1.9.16.2.12" => "SHA1" }.freeze
    FAILURES = { BAD_ALG: 0, BAD_REQUEST: 2, BAD_DATA_FORMAT: 5, TIME_NOT_AVAILABLE: 14, UNACCEPTED_POLICY: 15, UNACCEPTED_EXTENSION: 16,
                 ADD_INFO_NOT_AVAILABLE: 17, SYSTEM_FAILURE: 25 }.freeze

    # What a token repeats of its request.
    module Subject
      attr_reader :version, :message_imprint, :nonce

      def algorithm = @algorithm ? Primitive.der_name(@algorithm) : +"NULL"
      def policy_id = @policy && Primitive.der_name(@policy)

      private

      def facts = { version:, policy: policy_id, algorithm:, imprint: message_imprint&.unpack1("H*"), nonce: }
      def read_imprint(parts) = (@algorithm, @message_imprint = parts.enter.oid, parts.value(ASN1::OCTET_STRING))

      def imprint
        raise TimestampError, "Message imprint missing algorithm" unless @algorithm
        raise TimestampError, "Message imprint missing hashed message" unless @message_imprint

        Primitive.der_sequence(Primitive.der_algorithm(@algorithm), ASN1::OctetString(@message_imprint))
      end
    end
    private_constant :TOKEN_TYPE, :CERTIFICATE_ATTRIBUTES, :FAILURES, :Subject

    class Request
      include Subject

      attr_writer :cert_requested

      def initialize(source = nil)
        @version = 1
        @cert_requested = true
        DerReader.read(source, TimestampError) { read(it) } if source
      end

      def cert_requested? = !!@cert_requested
      def to_text = Primitive.der_description("Request", **facts, certificate_required: cert_requested?)
      def to_der = Primitive.der_sequence(@version, imprint, @policy && Primitive.der_id(@policy), @nonce, (ASN1::Boolean(true) if @cert_requested), @extensions)

      def version=(version)
        @version = Primitive.to_long(version).tap { raise TimestampError, "version must be >= 0!" if it < 0 }
      end

      def algorithm=(name)
        @algorithm = Primitive.der_id(name).oid
      end

      def message_imprint=(digest)
        @message_imprint = Primitive.to_str(digest).b
      end

      def policy_id=(name)
        @policy = Primitive.der_id(name).oid
      end

      def nonce=(number)
        @nonce = Primitive.bn_value(number).to_bn
      end

      private

      def read(parts)
        @version = parts.value(ASN1::INTEGER).to_i
        read_imprint(parts.enter)
        @policy = parts.maybe(ASN1::OBJECT)&.then { ASN1.decode(it).oid }
        @nonce = parts.maybe_value(ASN1::INTEGER)
        @cert_requested = parts.maybe_value(ASN1::BOOLEAN)
        @extensions = parts.tagged(0)&.der
      end
    end

    # What a token says.
    class TokenInfo
      include Subject

      attr_reader :serial_number, :gen_time, :accuracy, :ordering

      def initialize(source)
        DerReader.read(source, TimestampError) do |parts|
          @der = parts.der
          @version = parts.value(ASN1::INTEGER).to_i
          @policy = parts.oid
          read_imprint(parts.enter)
          @serial_number = parts.value(ASN1::INTEGER)
          @gen_time = parts.time
          @accuracy = parts.maybe(DerReader::SEQUENCE)&.then { seconds(DerReader.new(it)) }
          @ordering = !!parts.maybe_value(ASN1::BOOLEAN)
          @nonce = parts.maybe_value(ASN1::INTEGER)
          @authority = parts.tagged(0)&.take
          parts.tagged(1)
        end
      end

      def to_der = @der.dup
      def to_text = Primitive.der_description("TST info", **facts, serial_number:, time: gen_time, accuracy:, ordering:)

      private

      def seconds(parts)
        whole = parts.maybe_value(ASN1::INTEGER).to_i
        { 0x80 => 1e3, 0x81 => 1e6 }.filter_map { |tag, unit| parts.maybe(tag)&.then { BN.new(ASN1::Coding.open(it)[1], 2).to_i / unit } }.sum(whole)
      end
    end

    class Response
      GRANTED, GRANTED_WITH_MODS, REJECTION, WAITING, REVOCATION_WARNING, REVOCATION_NOTIFICATION = *0..5
      FAILURES.each_key { const_set(it, it) }

      attr_reader :status, :status_text, :failure_info, :token, :token_info

      def initialize(source)
        DerReader.read(source, TimestampError) do |parts|
          @der = parts.der
          read_status(parts.enter)
          read_token(parts.maybe(DerReader::SEQUENCE))
        end
      end

      def to_der = @der.dup
      def to_text = Primitive.der_description("Status info", status:, text: status_text.join("; "), failure: failure_info) + token_info&.to_text.to_s
      def tsa_certificate = @token&.certificates&.find { @token.signers[0]&.__send__(:is?, it) }

      # Raises unless the token answers this request, and an authority that the store trusts has signed it.
      def verify(request, store, helpers = nil)
        Primitive.openssl_check(request, Request) && Primitive.openssl_check(store, X509::Store)
        helpers = Primitive.der_certificates(helpers)
        raise TimestampError, "no time stamp token" unless @token
        raise TimestampError, "there must be one signer" unless @token.signers.size == 1

        signer, = @token.__send__(:check_signers, @token_info.to_der, helpers, store, 0, X509::PURPOSE_TIMESTAMP_SIGN, helpers)
        Primitive.der_guard(TimestampError) { check_signer(signer) }
        check_subject(request)
        self
      rescue PKCS7::PKCS7Error, OpenSSL::Digest::DigestError => error
        raise TimestampError, error.message, cause: nil
      end

      private

      def read_status(parts)
        @status = parts.value(ASN1::INTEGER)
        @status_text = parts.maybe(DerReader::SEQUENCE)&.then { |der| Primitive.der_value(der).map(&:value) } || []
        bits = parts.maybe_value(ASN1::BIT_STRING)&.unpack1("B*")
        @failure_info = bits && FAILURES.find { |_, bit| bits[bit] == "1" }&.first
      end

      def read_token(der)
        raise TimestampError, der ? "token present" : "token not present" if der.nil? == @status.to_i.between?(GRANTED, GRANTED_WITH_MODS)
        return unless der

        @token = PKCS7.new(der)
        raise TimestampError, "bad pkcs7 type" unless @token.type == :signed && Primitive.ivar(@token, :content_type) == TOKEN_TYPE

        @token_info = TokenInfo.new(Primitive.ivar(@token, :content) || "")
      rescue PKCS7::PKCS7Error => error
        raise TimestampError, error.message, cause: nil
      end

      def check_signer(certificate)
        Primitive.timestamp_check_purpose(certificate)
        attributes = CERTIFICATE_ATTRIBUTES.filter_map { |type, digest| @token.signers[0].__send__(:attribute, type)&.then { [DerReader.new(it).enter.enter, digest] } }
        is_named = attributes.any? && attributes.all? do |id, digest|
          Digest.digest(id.maybe(DerReader::SEQUENCE)&.then { DerReader.new(it).oid } || digest, certificate.to_der) == id.value(ASN1::OCTET_STRING)
        end
        raise TimestampError, "ess signing certificate error" unless is_named

        other_names = certificate.find_extension("subjectAltName")&.then { Primitive.der_split(it.value_der) }
        names = [nil, Primitive.der_tagged(4, [certificate.subject]), *other_names]
        raise TimestampError, "tsa name mismatch" unless names.include?(Primitive.ivar(@token_info, :authority))
      end

      def check_subject(request)
        raise TimestampError, "unsupported version" unless @token_info.version == 1
        raise TimestampError, "message imprint mismatch" unless request.__send__(:imprint) == @token_info.__send__(:imprint)

        { policy_id: "policy", nonce: "nonce" }.each do |field, name|
          raise TimestampError, "#{name} mismatch" unless [nil, @token_info.public_send(field)].include?(request.public_send(field))
        end
      end
    end

    # Answers requests, as an authority does.
    class Factory
      attr_accessor :allowed_digests, :default_policy_id, :serial_number, :gen_time, :additional_certs

      def create_timestamp(key, certificate, request)
        Signature.check_pair(certificate, key, TimestampError)
        Primitive.openssl_check(request, Request)
        policy = request.policy_id || default_policy_id
        { "@gen_time" => gen_time, "@serial_number" => serial_number, "a policy id" => policy }.each { |name, value| raise TimestampError, "#{name} must be set" unless value }
        Primitive.timestamp_check_purpose(certificate)
        info = Primitive.der_sequence(1, Primitive.der_id(policy), request.__send__(:imprint), Primitive.bn_value(serial_number),
                                      ASN1::GeneralizedTime(gen_time), request.nonce)
        failure = objection(request)
        Response.new(failure ? rejection(failure) : Primitive.der_sequence(Primitive.der_sequence(0), token(info, key, certificate, request)))
      end

      private

      def objection(request)
        return :BAD_REQUEST unless request.version == 1

        _, length = (Array === allowed_digests ? allowed_digests : []).map { Primitive.digest_named(it) }.assoc(request.algorithm)
        return length ? :BAD_DATA_FORMAT : :BAD_ALG unless length == request.message_imprint.bytesize

        :UNACCEPTED_EXTENSION if Primitive.ivar(request, :extensions)
      end

      def rejection(failure)
        bits = ASN1::BitString(["1".rjust(FAILURES[failure] + 1, "0")].pack("B*")).tap { it.unused_bits = 7 - (FAILURES[failure] % 8) }
        Primitive.der_sequence(Primitive.der_sequence(Response::REJECTION, bits))
      end

      def token(info, key, certificate, request)
        type, digest = CERTIFICATE_ATTRIBUTES.first
        id = Primitive.der_sequence(ASN1::OctetString(Digest.digest(digest, certificate.to_der)))
        PKCS7.new.tap do |message|
          message.type = :signed
          Primitive.set_ivar(message, :content_type, TOKEN_TYPE)
          message.add_signer(PKCS7::SignerInfo.new(certificate, key, "SHA256"))
          message.certificates = [certificate, *additional_certs] if request.cert_requested?
          message.__send__(:sign_content, info, { type => Primitive.der_sequence(Primitive.der_sequence(id)) })
        end
      end
    end
  end
end

class << Primitive
  # An authority's certificate must be for time stamping alone, and insist on that.
  def timestamp_check_purpose(certificate)
    return if x509_extended_uses(certificate) == ["1.3.6.1.5.5.7.3.8"] && certificate.find_extension("extendedKeyUsage").critical?

    raise OpenSSL::Timestamp::TimestampError, "the certificate is not one for time stamping"
  end
end
