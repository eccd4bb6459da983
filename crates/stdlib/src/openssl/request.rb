module OpenSSL
  module X509
    class Attribute
      extend OpenSSL::Marshal::ClassMethods
      include Record

      def initialize(type, value = nil)
        @fields = {}
        type, value = Primitive.der_guard(AttributeError) { Primitive.der_value(type) }.then { [it[0].oid, it[1]] } unless value
        self.oid = type
        self.value = value
      end

      def oid = ASN1.decode(fields[:type]).value
      def value = ASN1.decode(fields[:value])
      def to_der = Primitive.der_sequence(fields[:type], fields[:value])

      def oid=(type)
        change(:type, Primitive.der_guard(AttributeError) { Primitive.der_id(type).to_der })
      end

      def value=(set)
        der = Primitive.openssl_check(set, ASN1::ASN1Data).to_der
        change(:value, der.start_with?("\x31") ? der : raise(AttributeError, "attribute value must be ASN1::Set"))
      end
    end

    # A request for a certificate.
    class Request
      extend OpenSSL::Marshal::ClassMethods
      include Record
      include Document
      include Claim

      def attributes = fields[:attributes].map { Attribute.new(it) }
      def add_attribute(attribute) = change(:attributes, fields[:attributes] + encoded([attribute], Attribute)).then { attribute }

      def attributes=(attributes)
        change(:attributes, encoded(attributes, Attribute))
      end

      private

      def label = "CERTIFICATE REQUEST"
      def error_class = RequestError
      def blank = { subject: Name.new.to_der, attributes: [] }
      def drafted_fields(stand_in) = { public_key: fields[:public_key] || stand_in }
      def body = Primitive.der_sequence(version, fields[:subject], needed(:public_key), Primitive.der_tagged(0, fields[:attributes].sort))

      def read_body((version, subject, public_key, attributes))
        { version: Primitive.der_value(version).to_i, subject:, public_key:, attributes: attributes ? Primitive.der_split(attributes) : [] }
      end
    end
  end
end
