# TLS, certificates, AES and keyed hashes, with the API of Ruby's openssl and none of OpenSSL's code.
require "socket"
require "digest"

module OpenSSL
  # The release of the library whose API this follows.
  VERSION = "4.0.0".freeze
  OPENSSL_VERSION = OPENSSL_LIBRARY_VERSION = "rustls 0.23".freeze
  OPENSSL_FIPS = false

  class OpenSSLError < StandardError
  end

  def self.fips_mode = false

  def self.fixed_length_secure_compare(one, other)
    one, other = [one, other].map { Primitive.to_str(it) }
    raise ArgumentError, "inputs must be of equal length" unless one.bytesize == other.bytesize

    Primitive.secrets_equal?(one, other)
  end

  # Hashing first hides how long the secret is.
  def self.secure_compare(one, other) = Primitive.secrets_equal?(*[one, other].map { Digest.digest("SHA256", it) })

  module Random
    class RandomError < OpenSSLError
    end

    module_function

    def random_bytes(count) = ::Random.urandom(count)
    def pseudo_bytes(count) = ::Random.urandom(count)
    def status? = true
  end
end

require "openssl/cipher"
require "openssl/digest"
require "openssl/x509"
require "openssl/ssl"
