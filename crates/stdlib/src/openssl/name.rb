module OpenSSL
  module X509
    %i[AttributeError CertificateError CRLError ExtensionError NameError RequestError RevokedError StoreError]
      .each { |name| const_set(name, Class.new(OpenSSLError)) }

    # A distinguished name: a list of sets of entries, each of which is `[dotted_type, bytes, tag]`.
    class Name
      include Comparable
      include OpenSSL::Marshal
      extend OpenSSL::Marshal::ClassMethods

      # Layouts for `to_s`.
      COMPAT = 0
      RFC2253 = 0x1110317
      ONELINE = 0x82031f
      MULTILINE = 0x2a40006
      ESCAPE_HIGH_BYTES = 4

      DEFAULT_OBJECT_TYPE = ASN1::UTF8STRING
      OBJECT_TYPE_TEMPLATE = Hash.new(DEFAULT_OBJECT_TYPE).update(
        %w[C countryName serialNumber dnQualifier].to_h { [it, ASN1::PRINTABLESTRING] },
        %w[DC domainComponent emailAddress].to_h { [it, ASN1::IA5STRING] }
      ).freeze
      RFC2253_ENTRY = /\G([A-Za-z][A-Za-z0-9]*|\d+(?:\.\d+)*)=(?:#((?:\h\h)+)|"((?:\\.|[^"\\])*)"|((?:\\[,=+<>#;\\"]|\\\h\h|[^,=+<>#;\\"])*))(,(?!\z)|\+|\z)/n
      private_constant :ESCAPE_HIGH_BYTES, :RFC2253_ENTRY

      class << self
        # Takes `/O=Example/CN=name`, or the same with commas.
        def parse_openssl(text, template = OBJECT_TYPE_TEMPLATE)
          parts = text.start_with?("/") ? text[1..].split("/") : text.split(",")
          new(parts.map { it.lstrip.split("=", 2) }, template)
        end
        alias parse parse_openssl

        def parse_rfc2253(text, template = OBJECT_TYPE_TEMPLATE)
          entries = []
          rest = text.b.gsub(RFC2253_ENTRY) do
            type, hex, quoted, plain, separator = Regexp.last_match.captures
            raise NameError, "multi-valued RDN is not supported: #{text}" if separator == "+"

            value = hex ? ASN1.decode([hex].pack("H*")).then { [it.value, it.tag] } : [unescape(quoted || plain)]
            entries.unshift([type, *value]) && ""
          end
          rest.empty? ? new(entries, template) : raise(NameError, "malformed RDN: #{text}")
        end

        private

        def unescape(value) = value.gsub(/\\(?:\h\h|.)/mn) { it.size == 3 ? it[1..].hex.chr : it[1] }
      end

      def initialize(source = [], template = nil)
        @sets = []
        if source.respond_to?(:to_ary)
          source.to_ary.each { |type, value, tag| add_entry(type, value, tag || (template || OBJECT_TYPE_TEMPLATE)[type] || DEFAULT_OBJECT_TYPE) }
        else
          Primitive.x509_hash_name(der = Primitive.asn1_bytes(source))
          @sets = Primitive.der_guard(NameError) { Primitive.der_split(der).map { |set| Primitive.der_split(set).map { entry_in(it) } } }
        end
      end

      def initialize_copy(_original) = @sets = @sets.map(&:dup)

      # `loc` is a position among the entries. With `set` -1 it joins the set before that, and with 1 the one after.
      def add_entry(type, value, tag = nil, loc: -1, set: 0)
        Primitive.check_frozen(self)
        type, value = [type, value].map { Primitive.to_str(it) }
        tag ||= OBJECT_TYPE_TEMPLATE[type]
        entry = [Primitive.der_guard(NameError) { Primitive.der_id(type).oid }, value.b, Primitive.to_c_int(tag)]
        numbered = @sets.each_with_index.flat_map { |entries, number| entries.map { [it, number] } }
        loc = numbered.size unless loc.between?(0, numbered.size)
        neighbour = set == 0 || (set < 0 && loc == 0) ? nil : numbered[set < 0 ? loc - 1 : loc]
        @sets = numbered.insert(loc, [entry, neighbour&.last]).chunk_while { |one, other| one[1] == other[1] }.map { it.map(&:first) }
        self
      end

      def to_a = @sets.flatten(1).map { |type, value, tag| [Primitive.der_id(type).sn || type.dup, value.dup, tag] }
      def to_utf8 = to_s(RFC2253 & ~ESCAPE_HIGH_BYTES).force_encoding(Encoding::UTF_8)
      def inspect = "#<#{self.class} #{to_utf8}>"
      def pretty_print(printer) = printer.text(inspect)
      def cmp(other) = (Primitive.x509_compare_names(to_der, other.to_der) if Name === other)
      alias <=> cmp
      def eql?(other) = cmp(other) == 0
      def hash = Primitive.x509_hash_name(to_der)[0]
      def hash_old = Primitive.x509_hash_name(to_der)[1]

      # Separators in a value are escaped, so that no value can pass for another part.
      def to_s(layout = nil)
        return Primitive.x509_describe_name(to_der, Primitive.to_c_int(layout)) if layout && layout != COMPAT

        parts = @sets.map { |entries| entries.map { |type, value| "#{Primitive.der_id(type).sn || type}=#{escape(value)}" }.join("+") }
        (layout ? parts.join(", ") : parts.map { "/#{it}" }.join).b
      end

      def to_der
        encode = lambda do |type, value, tag|
          Primitive.der_sequence(Primitive.der_id(type), ASN1::Coding.wrap(value, tag, :UNIVERSAL, tag == ASN1::SEQUENCE))
        end
        Primitive.der_sequence(*@sets.map { |entries| Primitive.der_tagged(ASN1::SET, entries.map { encode.call(*it) }.sort, :UNIVERSAL) })
      end

      private

      def escape(value) = value.gsub(%r{[/+]|[^ -~]}n) { it.match?(%r{[/+]}n) ? "\\#{it}" : format("\\x%02X", it.ord) }
      def entry_in(der) = Primitive.der_split(der).then { |type, value| [ASN1.decode(type).oid, *ASN1::Coding.open(value).reverse] }
    end
  end
end
