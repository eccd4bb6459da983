require "openssl"

module OpenSSL
  # Goes through the members of one constructed value, as DER. Each is known by its first byte.
  class DerReader
    SEQUENCE = 0x30
    SET = 0x31

    # Gives the block's value if it has taken every member. A fault is raised as `error_class`.
    def self.read(source, error_class)
      Primitive.der_guard(error_class) { new(ASN1::Coding.definite_form(Primitive.pem_source(source))).then { |parts| yield(parts).tap { parts.finish } } }
    rescue X509::CertificateError, X509::CRLError, X509::NameError, X509::ExtensionError => error
      raise error_class, error.message, cause: nil
    end

    attr_reader :der

    def initialize(der, first = SEQUENCE)
      raise ASN1::ASN1Error, "wrong tag" unless der.getbyte(0) == first

      @der = der
      @members = Primitive.der_split(der)
    end

    def maybe(first) = (@members.shift if @members[0]&.getbyte(0) == first)
    def take(first = nil) = (first ? maybe(first) : @members.shift) || raise(ASN1::ASN1Error, "field missing")
    def enter(first = SEQUENCE) = DerReader.new(take(first), first)
    def value(first) = Primitive.der_value(take(first))
    def maybe_value(first) = maybe(first)&.then { Primitive.der_value(it) }
    def oid = ASN1.decode(take(ASN1::OBJECT)).oid
    def rest = @members.shift(@members.size)
    def finish = @members.empty? || raise(ASN1::ASN1Error, "sequence length mismatch")

    # What is under that context-specific tag, if it is next.
    def tagged(number) = maybe(0xa0 | number)&.then { DerReader.new(it, 0xa0 | number) }
    def list(number) = tagged(number)&.enter&.rest || []

    # Unlike a certificate's, this time may have a fraction. It is dropped.
    def time
      text = ASN1::Coding.open(take(ASN1::GENERALIZEDTIME))[1].sub(/\.\d+Z\z/n, "Z")
      Primitive.der_value(ASN1::Coding.wrap(text, ASN1::GENERALIZEDTIME, :UNIVERSAL, false))
    rescue ArgumentError => error
      raise ASN1::ASN1Error, error.message
    end
  end
  private_constant :DerReader
end

class << Primitive
  def der_name(oid) = der_id(oid).then { it.sn || it.oid }
  def der_set(members) = der_tagged(OpenSSL::ASN1::SET, members.map { asn1_bytes(it) }.sort, :UNIVERSAL)
  def der_algorithm(name) = der_sequence(der_id(name), OpenSSL::ASN1::Null(nil))
  def der_list(number, members) = (der_tagged(number, [der_sequence(*members)]) unless members.empty?)
  def der_certificates(list) = openssl_check(list || [], Array).map { openssl_check(it, OpenSSL::X509::Certificate) }
  def der_description(title, fields) = "#{title}:\n#{fields.map { |name, value| "    #{name}: #{value.nil? ? "unspecified" : value}\n" }.join}"

  # The validation of a signer's path, once it has run. Its `error` is 0 if the store trusts the signer.
  def x509_validation(store, signer, untrusted, role)
    OpenSSL::X509::StoreContext.new(store, signer, untrusted).tap { it.__send__(:validate, store.verify_callback, role:) }
  end

  def x509_extended_uses(certificate)
    certificate.find_extension("extendedKeyUsage")&.then { |extension| der_value(extension.value_der).map(&:oid) } || []
  end
end
