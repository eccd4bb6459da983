module OpenSSL
  module OCSP
    # The state of one certificate.
    class SingleResponse
      attr_reader :certid, :cert_status, :this_update, :next_update, :extensions

      def initialize(source)
        DerReader.read(source, OCSPError) do |parts|
          @der = parts.der
          @certid = CertificateId.new(parts.take)
          read_status(parts)
          @this_update = parts.time
          @next_update = parts.tagged(0)&.time
          @extensions = parts.list(1).map { X509::Extension.new(it) }
        end
      end

      def to_der = @der.dup
      def revocation_time = @revocation_time || raise(OCSPError, "certificate is not revoked")
      def revocation_reason = revocation_time && @reason

      # `skew` is how many seconds the clocks may differ.
      def check_validity(skew = 0, oldest = -1)
        now, skew, oldest = Time.now.to_i, skew.to_i, oldest || -1
        return false if @this_update.to_i > now + skew || (oldest >= 0 && @this_update.to_i < now - oldest)

        @next_update.nil? || (@next_update.to_i >= now - skew && @next_update >= @this_update)
      end

      private

      def summary = [certid, cert_status, @reason || REVOKED_STATUS_NOSTATUS, @revocation_time, this_update, next_update, extensions]

      def read_status(parts)
        revocation = parts.tagged(V_CERTSTATUS_REVOKED)
        return @cert_status = parts.maybe(0x80) ? V_CERTSTATUS_GOOD : parts.take(0x82) && V_CERTSTATUS_UNKNOWN unless revocation

        @cert_status = V_CERTSTATUS_REVOKED
        @revocation_time = revocation.time
        @reason = revocation.tagged(0)&.value(ASN1::ENUMERATED)&.to_i || REVOKED_STATUS_NOSTATUS
      end
    end

    # The states of some certificates, under one signature.
    class BasicResponse
      include Message

      SIGNS_RESPONSES = "1.3.6.1.5.5.7.3.9".freeze
      private_constant :SIGNS_RESPONSES

      def initialize(source = nil)
        @responses = @extensions = @certificates = []
        DerReader.read(source, OCSPError) { read(it) } if source
      end

      def responses = @responses.dup
      def status = @responses.map { it.__send__(:summary) }
      def find_response(id) = @responses.find { it.certid.cmp(id) }
      def copy_nonce(request) = Primitive.openssl_check(request, Request).nonce&.then { use_nonce(it) && 1 } || 2
      def to_der = @signature ? Primitive.der_sequence(signed_part, *signature_parts) : raise(OCSPError, "the response is not signed")
      def verify(certificates, store, flags = 0) = authentic?(certificates, store, flags.to_i) { flags.to_i.anybits?(NOCHECKS) || entitled?(it, flags.to_i) }

      # Each time is a Time, or a number of seconds from now.
      def add_status(id, status, reason, revocation_time, this_update, next_update, extensions)
        extensions = Primitive.openssl_check(extensions || [], Array).each { Primitive.openssl_check(it, X509::Extension) }
        der = Primitive.der_sequence(Primitive.openssl_check(id, CertificateId), state(status, reason, revocation_time), moment(this_update),
                                     next_update && Primitive.der_tagged(0, [moment(next_update)]), Primitive.der_list(1, extensions))
        changed { @responses += [SingleResponse.new(der)] }
      end

      def sign(certificate, key, others = nil, flags = 0, digest = nil)
        @responder = responder_ids(Primitive.openssl_check(certificate, X509::Certificate))[flags.to_i.anybits?(RESPID_KEY) ? 1 : 0]
        @produced_at = moment(0) unless @produced_at && flags.to_i.anybits?(NOTIME)
        seal(certificate, key, others, flags.to_i, digest)
      end

      private

      def moment(time) = ASN1::GeneralizedTime(Time === time ? time : Time.now + Primitive.to_int(time))
      def signer?(certificate) = responder_ids(certificate).include?(@responder)
      def body = Primitive.der_sequence(@responder, @produced_at, Primitive.der_sequence(*@responses), Primitive.der_list(1, @extensions))

      def responder_ids(certificate)
        [Primitive.der_tagged(1, [certificate.subject]), Primitive.der_tagged(2, [ASN1::OctetString(Digest.digest("SHA1", Primitive.ocsp_key_bits(certificate)))])]
      end

      def state(status, reason, time)
        case Primitive.to_int(status)
        when V_CERTSTATUS_GOOD, V_CERTSTATUS_UNKNOWN then ASN1::Null(nil, status, :IMPLICIT)
        when V_CERTSTATUS_REVOKED
          Primitive.der_tagged(status, [moment(time), (Primitive.der_tagged(0, [ASN1::Enumerated(reason)]) if Primitive.to_int(reason) >= 0)])
        else raise ArgumentError, "invalid status: #{status}"
        end
      end

      # Only the issuer of every certificate may answer, or a responder that this issuer has certified for that.
      def entitled?((signer, issuer), flags)
        authorities = [(signer if flags.nobits?(NOCASIGN)),
                       (issuer if flags.nobits?(NODELEGATED) && Primitive.x509_extended_uses(signer).include?(SIGNS_RESPONSES))]
        @responses.any? && authorities.compact.any? { |authority| @responses.all? { it.certid.__send__(:issued_by?, authority) } }
      end

      def read(parts)
        @signed_part = (signed = parts.enter).der
        signed.tagged(0)
        @responder = signed.take
        @produced_at = moment(signed.time)
        @responses = signed.enter.rest.map { SingleResponse.new(it) }
        @extensions = signed.list(1).map { X509::Extension.new(it) }
        read_signature(parts)
      end
    end

    class Response
      BASIC = "1.3.6.1.5.5.7.48.1.1".freeze
      STATUS_NAMES = ["successful", "malformedrequest", "internalerror", "trylater", nil, "sigrequired", "unauthorized"].freeze
      private_constant :BASIC, :STATUS_NAMES

      def self.create(status, basic)
        contents = Primitive.der_list(0, [Primitive.der_id(BASIC), ASN1::OctetString(Primitive.openssl_check(basic, BasicResponse).to_der)]) if basic
        new(Primitive.der_sequence(ASN1::Enumerated(Primitive.to_c_int(status)), contents))
      end

      attr_reader :status

      def initialize(source = nil)
        DerReader.read(source || Primitive.der_sequence(ASN1::Enumerated(0)), OCSPError) do |parts|
          @der = parts.der
          @status = parts.value(ASN1::ENUMERATED).to_i
          contents = parts.tagged(0)&.enter
          @basic = contents.value(ASN1::OCTET_STRING) if contents&.oid == BASIC
        end
      end

      def status_string = (STATUS_NAMES[@status] if @status.between?(0, 6))&.dup || +"(UNKNOWN)"
      def basic = @basic && BasicResponse.new(@basic)
      def to_der = @der.dup
    end
  end
end
