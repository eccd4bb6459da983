module OpenSSL
  module X509
    class Extension
      include OpenSSL::Marshal
      extend OpenSSL::Marshal::ClassMethods

      def initialize(type, *rest)
        if rest.empty?
          type, *flag, value = Primitive.der_guard(ExtensionError) { ASN1.decode(type).then { ASN1::Sequence === it ? it.value : [] } }
          raise ExtensionError, "malformed extension" unless ASN1::ObjectId === type && ASN1::OctetString === value

          type, rest = type.oid, [value.value, flag[0]&.value]
        end
        self.oid = type
        self.value, self.critical = rest
      end

      def oid = Primitive.der_id(@type).sn || @type.dup
      def critical? = @is_critical
      def value_der = @value.dup
      def value = Primitive.x509_describe_extension(to_der)&.then { reword(it) } || @value.gsub(/[^ -~\r\n]/n, ".")
      def to_der = Primitive.der_sequence(Primitive.der_id(@type), (ASN1::Boolean(true) if critical?), ASN1::OctetString(@value))
      def ==(other) = Extension === other && to_der == other.to_der
      def to_a = [oid, value, critical?]
      def to_h = %w[oid value critical].zip(to_a).to_h
      def to_s = "#{oid} = #{"critical, " if critical?}#{value.gsub("\n", ", ")}"

      def oid=(type)
        @type = Primitive.der_guard(ExtensionError) { Primitive.der_id(type).oid }
      end

      def value=(der)
        @value = Primitive.asn1_bytes(der)
      end

      def critical=(is_critical)
        @is_critical = !!is_critical
      end

      private

      # As OpenSSL 3 words it.
      def reword(text) = text.chomp.then { oid == "authorityKeyIdentifier" && !it.include?("\n") ? it.delete_prefix("keyid:") : it }
    end

    # Makes extensions from the text that openssl.cnf has for them.
    class ExtensionFactory
      attr_accessor :issuer_certificate, :subject_certificate, :subject_request, :crl, :config

      def initialize(issuer_certificate = nil, subject_certificate = nil, subject_request = nil, crl = nil)
        @issuer_certificate = issuer_certificate
        @subject_certificate = subject_certificate
        @subject_request = subject_request
        @crl = crl
      end

      def create_ext(type, value, is_critical = false)
        type, value = Primitive.to_str(type), Primitive.to_str(value)
        names = Primitive.asn1_names(type) or raise ExtensionError, "#{type} = #{value}: unknown extension name"
        sources = [@issuer_certificate, @subject_certificate, @subject_request].map { it&.__send__(:draft) }
        Extension.new(make(Primitive.asn1_identify(names[0])[1] || names[0], "#{"critical," if is_critical}#{value}", sources))
      end

      def create_extension(first, *rest)
        return create_ext(first, *rest) unless rest.empty?

        Array === first ? create_ext_from_array(first) : Hash === first ? create_ext_from_hash(first) : create_ext_from_string(first)
      end

      def create_ext_from_array(parts) = parts.size > 3 ? raise(ExtensionError, "unexpected array form") : create_ext(*parts)
      def create_ext_from_hash(parts) = create_ext(*parts.values_at("oid", "value", "critical"))
      def create_ext_from_string(text) = create_ext(*text.split("=", 2).map(&:strip))

      private

      def make(type, value, sources)
        Primitive.x509_make_extension(type, value, *sources, plain_config)
      rescue ExtensionError => error
        raise ExtensionError, "#{type} = #{value}: #{error.message}", cause: nil
      end

      # With its variables expanded, and nothing left that a second reading would change.
      def plain_config
        escape = ->(value) { value.gsub(/[\\#"'$\r\n]/) { "\\#{it.tr("\r\n", "rn")}" } }
        @config.to_a.map { |section, key, value| "[#{section}]\n#{key}=#{escape.call(value)}\n" }.join
      end
    end

    # What has a list of extensions.
    module Extensible
      def extensions = fields[:extensions].map { Extension.new(it) }
      def add_extension(extension) = change(:extensions, fields[:extensions] + encoded([extension], Extension)).then { extension }
      def find_extension(name) = extensions.find { it.oid == name }
      def authority_key_identifier = contents_of("authorityKeyIdentifier")&.find { it.tag == 0 }&.value

      def extensions=(extensions)
        change(:extensions, encoded(extensions, Extension))
      end

      private

      def extensions_der = (Primitive.der_sequence(*fields[:extensions]) unless fields[:extensions].empty?)

      def contents_of(name, owner = ASN1::Sequence)
        extension = find_extension(name) or return
        node = ASN1.decode(extension.value_der)
        owner === node ? node.value : raise(ASN1::ASN1Error, "invalid extension")
      end
    end
    private_constant :Extensible
  end
end
