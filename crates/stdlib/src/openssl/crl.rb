module OpenSSL
  module X509
    # One certificate in a revocation list.
    class Revoked
      extend OpenSSL::Marshal::ClassMethods
      include Record
      include Extensible

      def initialize(der = nil)
        serial, time, extensions = der ? Primitive.der_split(der) : ASN1::Integer(0).to_der
        @fields = { serial:, time:, extensions: extensions ? Primitive.der_split(extensions) : [] }
      end

      def serial = Primitive.der_value(fields[:serial])
      def time = time_in(:time)
      def to_der = Primitive.der_sequence(fields[:serial], fields[:time] || raise(RevokedError, "its time is not set"), extensions_der)

      def serial=(number)
        change(:serial, ASN1::Integer(number).to_der)
      end

      def time=(time)
        set_time(:time, time)
      end
    end

    # A revocation list.
    class CRL
      extend OpenSSL::Marshal::ClassMethods
      include Record
      include Document
      include Extensible

      def initialize_copy(original) = super.then { @fields[:revoked] = @fields[:revoked].dup if @fields }
      def issuer = name_in(:issuer)
      def last_update = time_in(:last_update)
      def next_update = time_in(:next_update)
      def revoked = fields[:revoked].map { Revoked.new(it) }

      def issuer=(name)
        set_name(:issuer, name)
      end

      def last_update=(time)
        set_time(:last_update, time)
      end

      def next_update=(time)
        set_time(:next_update, time)
      end

      def revoked=(entries)
        change(:revoked, encoded(entries, Revoked).sort_by { serial_in(it) })
      end

      # The list stays in the order of serial numbers.
      def add_revoked(entry)
        der, = encoded([entry], Revoked)
        all = fields[:revoked]
        change(:revoked, all.insert(all.bsearch_index { serial_in(it) > entry.serial } || all.size, der))
        entry
      end

      private

      def label = "X509 CRL"
      def error_class = CRLError
      def blank = { issuer: Name.new.to_der, revoked: [], extensions: [] }
      def serial_in(der) = Revoked.new(der).serial

      def read_body(parts)
        version = optional(parts, ASN1::INTEGER)&.then { Primitive.der_value(it).to_i } || 0
        _, issuer, last_update = parts.shift(3)
        next_update = optional(parts, ASN1::UTCTIME, ASN1::GENERALIZEDTIME)
        revoked = optional(parts, 0x30)&.then { Primitive.der_split(it) } || []
        extensions = parts.empty? ? [] : Primitive.der_split(Primitive.der_split(parts[0])[0])
        { version:, issuer:, last_update:, next_update:, revoked:, extensions: }
      end

      def body
        entries = Primitive.der_tagged(ASN1::SEQUENCE, fields[:revoked], :UNIVERSAL) unless fields[:revoked].empty?
        Primitive.der_sequence(version.nonzero?, fields[:algorithm], fields[:issuer], needed(:last_update), fields[:next_update], entries,
                               extensions_der&.then { Primitive.der_tagged(0, [it]) })
      end
    end
  end
end
