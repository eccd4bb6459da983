module OpenSSL
  class Digest < ::Digest::Class
    class DigestError < OpenSSLError
    end

    def self.digest(name, text) = new(name).digest(Primitive.to_str(text))
    def self.digests = %w[md4 md5 ripemd160 sha1 sha224 sha256 sha384 sha512 sha512-224 sha512-256 sha3-224 sha3-256 sha3-384 sha3-512]

    attr_reader :digest_length, :block_length

    def initialize(algorithm, text = nil)
      @name, @digest_length, @block_length = Primitive.digest_named(algorithm)
      @state = Primitive.digest_start(@name)
      update(text) unless text.nil?
    end

    def initialize_copy(_original) = @state = Primitive.digest_copy(@state)
    def name = @name.dup
    def update(text) = tap { Primitive.digest_update(@state, text) }
    alias << update
    def reset = tap { finish }

    private def finish = Primitive.digest_finish(@state)

    # A class for each of the older algorithms, whose methods take no name.
    digests.grep_v(/-/).map(&:upcase).each do |name|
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
      @state = Primitive.digest_start(Primitive.digest_named(algorithm)[0], Primitive.to_str(key))
    end

    def initialize_copy(_original) = @state = Primitive.digest_copy(@state)
    def update(text) = tap { Primitive.digest_update(@state, text) }
    alias << update
    def reset = tap { Primitive.digest_finish(@state) }
    def digest = Primitive.digest_finish(Primitive.digest_copy(@state))
    def hexdigest = digest.unpack1("H*")
    alias to_s hexdigest
    alias inspect hexdigest
    def base64digest = [digest].pack("m0")
    def ==(other) = HMAC === other && Primitive.secrets_equal?(digest, other.digest)
  end
end

class << Primitive
  # `[name, length, block_length]` of a Digest, or of one of OpenSSL's names for an algorithm.
  def digest_named(algorithm)
    name = OpenSSL::Digest === algorithm ? algorithm.name : to_str(algorithm)
    digest_facts(name) ||
      digest_facts(name.upcase.sub(/\ASHA2?-/, "SHA").sub("RIPEMD-", "RIPEMD").sub(/\ARMD/, "RIPEMD").tr("/", "-")) ||
      asn1_identify(name)&.then { digest_facts(it[1].to_s) } or
      raise OpenSSL::Digest::DigestError, "unsupported digest algorithm: #{name}"
  end
end
