module OpenSSL
  module X509
    class Certificate
      extend OpenSSL::Marshal::ClassMethods
      include Record
      include Document
      include Claim
      include Extensible

      URI_TAG = 6
      private_constant :URI_TAG

      def self.load_file(path) = load(File.binread(path))

      def self.load(source)
        all = Primitive.pem_candidates(source, "CERTIFICATE", "X509 CERTIFICATE", "TRUSTED CERTIFICATE")
        raise CertificateError, "No certificates found in file" if all.empty?

        is_der = all[0] == Primitive.pem_source(source)
        (is_der ? all.first(1) : all).map { new(it) }
      end

      def serial = Primitive.der_value(fields[:serial])
      def issuer = name_in(:issuer)
      def not_before = time_in(:not_before)
      def not_after = time_in(:not_after)
      def tbs_bytes = body
      def subject_key_identifier = contents_of("subjectKeyIdentifier", ASN1::OctetString)
      def ca_issuer_uris = access_uris("caIssuers")
      def ocsp_uris = access_uris("OCSP")
      def pretty_print(printer) = printer.text(inspect)

      def serial=(number)
        change(:serial, ASN1::Integer(number).to_der)
      end

      def issuer=(name)
        set_name(:issuer, name)
      end

      def not_before=(time)
        set_time(:not_before, time)
      end

      def not_after=(time)
        set_time(:not_after, time)
      end

      def check_private_key(key)
        raise ArgumentError, "private key is needed" unless Primitive.openssl_check(key, PKey::PKey).private?

        key.public_to_der == public_key.public_to_der
      end

      def crl_uris
        places = contents_of("crlDistributionPoints")&.flat_map { |point| point.select { it.tag == 0 }.flat_map(&:value) }
        uris_in(places&.select { it.tag == 0 }&.flat_map(&:value))
      end

      def inspect
        shown = %i[subject issuer serial not_before not_after].map { "#{it}=#{public_send(it).inspect}" }
        "#<#{self.class}: #{shown.join(", ")}>"
      end

      private

      def label = "CERTIFICATE"
      def error_class = CertificateError
      def blank = { serial: ASN1::Integer(0).to_der, issuer: Name.new.to_der, subject: Name.new.to_der, extensions: [] }
      def access_uris(method) = uris_in(contents_of("authorityInfoAccess")&.select { it.value[0].value == method }&.map { it.value[1] })
      def uris_in(names) = names&.select { it.tag == URI_TAG }&.map(&:value)&.then { it unless it.empty? }

      def drafted_fields(stand_in)
        epoch = Primitive.der_time(Time.at(0).utc).to_der
        { public_key: stand_in, not_before: epoch, not_after: epoch, **fields.compact, version: 2 }
      end

      def read_body(parts)
        version = optional(parts, 0xa0)&.then { Primitive.der_value(it)[0].value.to_i } || 0
        serial, _, issuer, validity, subject, public_key = parts.shift(6)
        not_before, not_after = Primitive.der_split(validity)
        unique_ids = [optional(parts, 0x81), optional(parts, 0x82)]
        extensions = parts.empty? ? [] : Primitive.der_split(Primitive.der_split(parts[0])[0])
        { version:, serial:, issuer:, not_before:, not_after:, subject:, public_key:, unique_ids:, extensions: }
      end

      def body
        validity = Primitive.der_sequence(needed(:not_before), needed(:not_after))
        Primitive.der_sequence((Primitive.der_tagged(0, [version]) if version > 0), *fields.values_at(:serial, :algorithm, :issuer), validity,
                               fields[:subject], needed(:public_key), *fields[:unique_ids], extensions_der&.then { Primitive.der_tagged(3, [it]) })
      end
    end
  end
end
