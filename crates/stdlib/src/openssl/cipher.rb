require "openssl/cipher_modes"

module OpenSSL
  # Symmetric encryption with AES.
  class Cipher
    class CipherError < OpenSSLError
    end

    class AuthTagError < CipherError
    end

    class AES < Cipher
      def initialize(*parts) = super(["AES", *parts].join("-"))
    end

    %w[128 192 256].each do |bits|
      const_set(:"AES#{bits}", Class.new(Cipher) { define_method(:initialize) { |mode = :CBC| super("AES-#{bits}-#{mode}") } })
    end

    def self.ciphers = %w[128 192 256].flat_map { |bits| ["aes#{bits}", *MODES.keys.map { |mode| "aes-#{bits}-#{mode}" }] }

    def initialize(name)
      name = Primitive.to_str(name)
      raise CipherError, "unsupported cipher algorithm: #{name}" unless Cipher.ciphers.include?(name.downcase)

      bits, mode = name.downcase.delete_prefix("aes").delete_prefix("-").split("-")
      @name = "AES-#{bits}-#{mode || 'cbc'}".upcase.freeze
      @key_len = bits.to_i / 8
      @mode = MODES.fetch(mode || "cbc").new
    end

    def initialize_copy(_other) = @mode = @mode.dup

    attr_reader :name, :key_len

    def iv_len = @mode.class::IV_LEN
    def block_size = Blocks === @mode ? BLOCK : 1
    def authenticated? = GCM === @mode
    def encrypt = turn(true)
    def decrypt = turn(false)
    def reset = tap { @mode.reset }
    def random_key = Random.random_bytes(key_len).tap { |key| self.key = key }
    def random_iv = Random.random_bytes(iv_len).tap { |iv| self.iv = iv }

    def key=(key)
      @mode.key = sized(key, key_len, "key")
      reset
    end

    def iv=(iv)
      @mode.start(sized(iv, iv_len, "iv"))
    end

    def key_len=(length)
      raise CipherError, "invalid key length" unless length == key_len
    end

    def iv_len=(length)
      aead
      raise CipherError, "an iv of #{iv_len} bytes is the only kind supported" unless length == iv_len
    end

    def padding=(padding)
      @mode.pads = Primitive.to_c_int(padding) != 0
    end

    def update(data, buffer = nil)
      data = Primitive.to_str(data)
      output = keyed.update(data)
      buffer.nil? ? output : Primitive.io_deliver(output, Primitive.io_out_buffer(buffer))
    end

    def final = keyed.final
    def auth_tag(length = BLOCK) = aead.tag(Primitive.to_c_int(length))

    def auth_tag=(tag)
      aead.expect_tag(Primitive.to_str(tag).b)
    end

    def auth_data=(data)
      aead.associate(Primitive.to_str(data))
    end

    private

    def turn(encrypts)
      @mode.encrypts = encrypts
      @mode.key = nil
      reset
    end

    def sized(bytes, length, what)
      bytes = Primitive.to_str(bytes).b
      bytes.size == length ? bytes : raise(ArgumentError, "#{what} must be #{length} bytes")
    end

    def keyed = @mode.key ? @mode : raise(CipherError, "key not set")
    def aead = authenticated? ? @mode : raise(CipherError, "AEAD not supported by this cipher")
  end
end
