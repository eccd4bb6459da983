module OpenSSL
  module X509
    # A record whose fields are kept as DER, so that what was read is written back unchanged.
    module Record
      include OpenSSL::Marshal

      def ==(other) = self.class === other && to_der == other.to_der
      def initialize_copy(_original) = @fields = @fields&.dup

      private

      def fields = @fields
      def encoded(members, owner) = Primitive.openssl_check(members, Array).map { Primitive.openssl_check(it, owner).to_der }
      def time_in(name) = fields[name]&.then { Primitive.der_value(it) }
      def set_time(name, time) = change(name, Primitive.der_time(Time.at(Time === time ? time.to_i : Integer(time)).utc).to_der)

      def change(name, value)
        Primitive.check_frozen(self)
        fields[name] = value
        @der = nil
      end
    end

    # A record with a signature. Its class has `label`, `error_class`, `blank`, `read_body` and `body`.
    module Document
      # Stands in until there is a signature.
      NO_ALGORITHM = Primitive.der_sequence(Primitive.der_id("0.0")).freeze

      def initialize(source = nil)
        source.nil? ? @fields = { version: 0, algorithm: NO_ALGORITHM, signature: ASN1::BitString("").to_der, **blank } : read(source)
      end

      def version = fields[:version]
      def signature_algorithm = ASN1.decode(Primitive.der_split(fields[:algorithm])[0]).then { it.oid == "0.0" ? +"NULL" : it.ln || it.oid }
      def to_der = (@der || Primitive.der_sequence(body, fields[:algorithm], fields[:signature])).dup
      def to_pem = Primitive.pem_text(label, to_der)
      alias to_s to_pem
      def to_text = Primitive.x509_describe(label, to_der) || raise(error_class, "it is not complete")
      def verify(key) = Primitive.x509_signed_by?(label, to_der, Primitive.key_handle(key))

      def version=(version)
        raise error_class, "version must be >= 0!" if (version = Primitive.to_c_int(version)) < 0

        change(:version, version)
      end

      def sign(key, digest)
        raise ArgumentError, "private key is needed" unless Primitive.openssl_check(key, PKey::PKey).private?

        change(:algorithm, Primitive.der_guard(error_class) { Signature.algorithm(key, digest) })
        change(:signature, ASN1::BitString(key.sign(digest, body)).to_der)
        self
      rescue PKey::PKeyError => error
        raise error_class, error.message
      end

      private

      def read(source)
        flaw = nil
        candidates = Primitive.pem_candidates(source, label, "X509 #{label}", "NEW #{label}", "TRUSTED #{label}")
        der = candidates.find { !(flaw = Primitive.x509_flaw(label, it)) } or raise error_class, flaw || "no #{label.downcase} found"
        @der = Primitive.der_guard(error_class) { Primitive.der_sequence(*Primitive.der_split(der)) }
      end

      def fields
        @fields || Primitive.der_guard(error_class) do
          signed, algorithm, signature = Primitive.der_split(@der)
          { algorithm:, signature:, **read_body(Primitive.der_split(signed)) }.tap { @fields = it unless frozen? }
        end
      end

      def name_in(field) = Name.new(fields[field])
      def set_name(field, name) = change(field, Primitive.openssl_check(name, Name).to_der)
      def needed(field) = fields[field] || raise(error_class, "its #{field} is not set")

      # Takes the first of the parts, if that starts with one of these bytes.
      def optional(parts, *first_bytes) = (parts.shift if first_bytes.include?(parts[0]&.getbyte(0)))
    end

    # A document that says whose a key is.
    module Claim
      def subject = name_in(:subject)

      def public_key
        PKey.read(needed(:public_key))
      rescue PKey::PKeyError => error
        raise error_class, error.message
      end

      def subject=(name)
        set_name(:subject, name)
      end

      def public_key=(key)
        change(:public_key, Primitive.key_public_der(Primitive.key_handle(key)))
      end

      private

      # Something that AWS-LC can read, for making the extensions of a document that is not yet complete.
      def draft
        return to_der if @der

        stand_in = Primitive.der_sequence(Document::NO_ALGORITHM, ASN1::BitString(""))
        dup.tap { it.__send__(:fields).merge!(drafted_fields(stand_in)) }.to_der
      end
    end
    private_constant :Record, :Document, :Claim
  end
end
