module OpenSSL
  class Digest < ::Digest::Class
    class DigestError < OpenSSLError
    end

    # The name that the `digest` library has for each, and the bytes in its block.
    ALGORITHMS = {
      "MD5" => ["MD5", 64], "RIPEMD160" => ["RMD160", 64], "SHA1" => ["SHA1", 64], "SHA224" => ["SHA224", 64],
      "SHA256" => ["SHA256", 64], "SHA384" => ["SHA384", 128], "SHA512" => ["SHA512", 128]
    }.freeze
    private_constant :ALGORITHMS

    def self.digest(name, text) = new(name).digest(Primitive.to_str(text))

    attr_reader :name, :block_length

    def initialize(algorithm, text = nil)
      @name = Digest === algorithm ? algorithm.name : Primitive.to_str(algorithm).upcase.sub(/\ASHA2?-/, "SHA").delete("-")
      @algorithm, @block_length = ALGORITHMS[@name] || raise(DigestError, "Unsupported digest algorithm (#{algorithm}).")
      @state = Primitive.digest_start(@algorithm)
      update(text) if text
    end

    def initialize_copy(_original) = @state = Primitive.digest_copy(@state)
    def update(text) = tap { Primitive.digest_update(@state, text) }
    alias << update
    def reset = tap { finish }

    private def finish = Primitive.digest_finish(@state)

    # A class for each algorithm, whose methods take no name.
    ALGORITHMS.each_key do |name|
      named = const_set(name, ::Class.new(self))
      named.define_method(:initialize) { |text = nil| super(name, text) }
      named.define_singleton_method(:digest) { |text| new.digest(Primitive.to_str(text)) }
    end
  end

  def self.Digest(name) = Digest.const_get(name, false)

  class HMACError < OpenSSLError
  end

  class HMAC
    def self.digest(algorithm, key, text) = new(key, algorithm).update(text).digest
    def self.hexdigest(...) = digest(...).unpack1("H*")
    def self.base64digest(...) = [digest(...)].pack("m0")

    def initialize(key, algorithm)
      @state = @start = Primitive.hmac_start(Primitive.ivar(Digest.new(algorithm), :algorithm), Primitive.to_str(key))
    end

    def update(text) = tap { @state = Primitive.hmac_update(@state, Primitive.to_str(text)) }
    alias << update
    def reset = tap { @state = @start }
    def digest = Primitive.hmac_sum(@state)
    def hexdigest = digest.unpack1("H*")
    alias to_s hexdigest
    alias inspect hexdigest
    def base64digest = [digest].pack("m0")
    def ==(other) = HMAC === other && Primitive.secrets_equal?(digest, other.digest)
  end

  module KDF
    class KDFError < OpenSSLError
    end

    module_function

    def pbkdf2_hmac(password, salt:, iterations:, length:, hash:)
      iterations, length = [iterations, length].map { Primitive.to_c_int(it) }
      raise ArgumentError, "negative string size (or size too big)" if length < 0
      raise KDFError, "PKCS5_PBKDF2_HMAC: invalid iteration count" if iterations < 1

      Primitive.pbkdf2(Primitive.ivar(Digest.new(hash), :algorithm), Primitive.to_str(password), Primitive.to_str(salt), iterations, length)
    end
  end

  module PKCS5
    module_function

    def pbkdf2_hmac(password, salt, iterations, length, hash) = KDF.pbkdf2_hmac(password, salt:, iterations:, length:, hash:)
    def pbkdf2_hmac_sha1(password, salt, iterations, length) = pbkdf2_hmac(password, salt, iterations, length, "SHA1")
  end
end
