# TLS, certificates and cryptography, with the API of Ruby's openssl, on rustls and AWS-LC.
require "socket"
require "digest"

module OpenSSL
  # The releases of the gem and of OpenSSL whose API this follows. Libraries ask for the second to learn that keys cannot change.
  VERSION = "4.0.0".freeze
  OPENSSL_VERSION_NUMBER = 0x30000000
  OPENSSL_VERSION = "OpenSSL 3.0.0 (compatible; Rutile)".freeze
  OPENSSL_LIBRARY_VERSION = "#{Primitive.crypto_version} with rustls 0.23".freeze
  OPENSSL_FIPS = false

  class OpenSSLError < StandardError
  end

  %i[OCSP PKCS7 Timestamp Netscape].each { autoload it, "openssl/#{it.downcase}" }

  # Lets Marshal store an object as its DER.
  module Marshal
    module ClassMethods
      def _load(der) = new(der)
    end

    def _dump(_depth) = to_der
  end

  class << self
    # A failure's reason is always in its exception, so there is never one left over to list or to print.
    attr_writer :debug

    def debug = !!@debug
    def errors = []
    def fips_mode = false

    def fips_mode=(is_on)
      raise OpenSSLError, "fips_mode is not supported" if is_on
    end

    def fixed_length_secure_compare(one, other)
      one, other = [one, other].map { Primitive.to_str(it) }
      raise ArgumentError, "inputs must be of equal length" unless one.bytesize == other.bytesize

      Primitive.secrets_equal?(one, other)
    end

    # Hashing first hides how long the secret is.
    def secure_compare(one, other) = Primitive.secrets_equal?(*[one, other].map { Digest.digest("SHA256", it) }) && one == other
  end

  module Random
    class RandomError < OpenSSLError
    end

    module_function

    def random_bytes(count) = ::Random.urandom(count)
    def pseudo_bytes(count) = ::Random.urandom(count)
    def status? = true

    # The bytes come from the kernel, which needs no more entropy, also after a fork.
    def seed(text) = Primitive.to_str(text)
    def random_add(text, _entropy) = seed(text).then { Random }
  end
end

%w[digest kdf cipher bn asn1 asn1_coding pem config pkey rsa dsa dh ec ec_group signature name extension document certificate
   crl request store pkcs12 ssl].each { require "openssl/#{it}" }
