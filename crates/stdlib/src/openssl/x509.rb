module OpenSSL
  # Certificates can be read and checked, not made.
  module X509
    %i[CertificateError NameError StoreError].each { |name| const_set(name, Class.new(OpenSSLError)) }

    V_OK = 0
    V_ERR_CERT_SIGNATURE_FAILURE = 7
    V_ERR_CERT_NOT_YET_VALID = 9
    V_ERR_CERT_HAS_EXPIRED = 10
    V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY = 20
    V_ERR_INVALID_PURPOSE = 26
    V_ERR_HOSTNAME_MISMATCH = 62

    class Name
      LABELS = {
        "2.5.4.3" => "CN", "2.5.4.4" => "SN", "2.5.4.5" => "serialNumber", "2.5.4.6" => "C", "2.5.4.7" => "L", "2.5.4.8" => "ST",
        "2.5.4.9" => "street", "2.5.4.10" => "O", "2.5.4.11" => "OU", "2.5.4.42" => "GN", "1.2.840.113549.1.9.1" => "emailAddress",
        "0.9.2342.19200300.100.1.1" => "UID", "0.9.2342.19200300.100.1.25" => "DC"
      }.freeze
      private_constant :LABELS
      private_class_method :new

      # Each part is its type, its bytes and their ASN.1 tag.
      def initialize(parts) = @parts = parts.map { |type, *value| [LABELS.fetch(type, type), *value] }
      def to_a = @parts.map { |label, value, tag| [label.dup, value.dup, tag] }
      def ==(other) = Name === other && to_a == other.to_a
      alias eql? ==
      def hash = @parts.hash
      def inspect = "#<#{self.class} #{to_utf8}>"

      # Separators in a value are escaped, so that no value can pass for another part.
      def to_s
        @parts.map { |label, value| "/#{label}=#{value.gsub(%r{[/+]|[^ -~]}n) { it.match?(%r{[/+]}n) ? "\\#{it}" : format("\\x%02X", it.ord) }}" }.join
      end

      def to_utf8
        @parts.reverse.map { |label, value| "#{label}=#{value.gsub(/[,+"\\<>;]|\A[ #]| \z/n) { "\\#{it}" }}" }.join(",").force_encoding("UTF-8")
      end
    end

    class Certificate
      SIGNATURES = {
        "1.2.840.113549.1.1.5" => "sha1WithRSAEncryption", "1.2.840.113549.1.1.10" => "rsassaPss",
        "1.2.840.113549.1.1.11" => "sha256WithRSAEncryption", "1.2.840.113549.1.1.12" => "sha384WithRSAEncryption",
        "1.2.840.113549.1.1.13" => "sha512WithRSAEncryption", "1.2.840.10045.4.3.2" => "ecdsa-with-SHA256",
        "1.2.840.10045.4.3.3" => "ecdsa-with-SHA384", "1.2.840.10045.4.3.4" => "ecdsa-with-SHA512", "1.3.101.112" => "ED25519"
      }.freeze
      private_constant :SIGNATURES

      def self.load(source) = Primitive.x509_ders(source).map { new(it) }
      def self.load_file(path) = load(File.binread(path))

      attr_reader :version, :serial

      def initialize(source)
        @der = Primitive.x509_ders(source)[0]
        @version, @serial, @subject, @issuer, @not_before, @not_after, @signature, @public_key = Primitive.x509_fields(@der)
      end

      def subject = Name.__send__(:new, @subject)
      def issuer = Name.__send__(:new, @issuer)
      def not_before = Time.at(@not_before).utc
      def not_after = Time.at(@not_after).utc
      def signature_algorithm = SIGNATURES.fetch(@signature, @signature).dup
      def check_private_key(key) = key.public_to_der == @public_key
      def to_der = @der.dup
      def to_pem = Primitive.x509_pem("CERTIFICATE", @der)
      alias to_s to_pem
      def ==(other) = Certificate === other && @der == other.to_der
      def inspect = "#<#{self.class}: subject=#{subject.inspect}, issuer=#{issuer.inspect}, not_after=#{not_after.inspect}>"
    end

    # The certificates to trust.
    class Store
      attr_reader :error, :error_string

      def initialize = @certificates = []
      def add_cert(certificate) = add([certificate.to_der])

      def add_file(path)
        add(Certificate.load_file(path).map(&:to_der))
      rescue SystemCallError, CertificateError => error
        raise StoreError, "cannot load #{path}: #{error.message}"
      end

      # Reads the files that `openssl rehash` has named, as OpenSSL does.
      def add_path(folder)
        Dir.glob("*", base: folder).grep(/\A\h{8}\.\d+\z/).map { File.join(folder, it) }.each { add_file(it) if File.file?(it) }
        self
      end

      def set_default_paths
        @has_system_roots = true
        @trust = nil
      end

      def verify(certificate, chain = nil)
        faults = [true, false].map { Primitive.x509_verify(trust, [certificate, *chain].map(&:to_der), it) }
        @error, message = faults.all? ? faults[0] : [V_OK, "(ok)"]
        @error_string = message[/\((.*)\)/, 1]
        @error == V_OK
      end

      private

      def add(certificates)
        @certificates += certificates
        @trust = nil
        self
      end

      def trust
        return Primitive.x509_roots if @has_system_roots && @certificates.empty?

        @trust ||= Primitive.x509_trust(@certificates, (Primitive.x509_roots if @has_system_roots))
      end
    end

    # What a `verify_callback` is told.
    class StoreContext
      attr_reader :chain, :error_string
      attr_accessor :error

      def initialize(chain, error, error_string)
        @chain = chain
        @error = error
        @error_string = error_string
      end

      def current_cert = @chain[0]
      def error_depth = 0
    end
  end

  # Private keys, for TLS alone.
  module PKey
    class PKeyError < OpenSSLError
    end

    def self.read(source, _passphrase = nil)
      { "RSA" => RSA, "ECDSA" => EC }.fetch(Primitive.pkey_read(source = Primitive.x509_bytes(source))[1], PKey).new(source)
    end

    class PKey
      def initialize(source, _passphrase = nil)
        raise NotImplementedError, "Rutile can read keys, but not generate them" if Integer === source

        @key, algorithm = Primitive.pkey_read(Primitive.x509_bytes(source))
        raise PKeyError, "incorrect pkey type: #{algorithm}" if (RSA === self && algorithm != "RSA") || (EC === self && algorithm != "ECDSA")
      end

      def private? = true
      def public_to_der = Primitive.pkey_public_der(@key)
      def public_to_pem = Primitive.x509_pem("PUBLIC KEY", public_to_der)
    end

    class RSA < PKey
    end

    class EC < PKey
    end

    RSAError = ECError = PKeyError
  end
end

class << Primitive
  def x509_roots = @x509_roots ||= x509_system_trust
  def x509_pem(label, der) = "-----BEGIN #{label}-----\n#{[der].pack("m48")}-----END #{label}-----\n"

  def x509_bytes(source)
    source = source.to_der if responds_to?(source, :to_der)
    to_str(IO === source ? source.read : source).b.delete_prefix("\xEF\xBB\xBF".b)
  end

  # DER is tried first, or PEM text inside a certificate could pass for that certificate.
  def x509_ders(source)
    bytes = x509_bytes(source)
    return [bytes] if bytes.match?(/\A\x30[\x81-\x83]/n)

    x509_split_pem(bytes).tap { raise OpenSSL::X509::CertificateError, "no certificate found" if it.empty? }
  end
end
