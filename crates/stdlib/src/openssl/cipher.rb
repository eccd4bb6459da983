module OpenSSL
  # Symmetric encryption.
  class Cipher
    class CipherError < OpenSSLError
    end

    class AuthTagError < CipherError
    end

    ALIASES = {
      "aes128" => "aes-128-cbc", "aes192" => "aes-192-cbc", "aes256" => "aes-256-cbc", "des3" => "des-ede3-cbc",
      "id-aes128-gcm" => "aes-128-gcm", "id-aes192-gcm" => "aes-192-gcm", "id-aes256-gcm" => "aes-256-gcm"
    }.freeze
    private_constant :ALIASES

    %w[AES DES].each do |family|
      const_set(family, Class.new(self) { define_method(:initialize) { |*parts| super([family, *parts].join("-")) } })
    end

    %w[128 192 256].each do |bits|
      const_set(:"AES#{bits}", Class.new(self) { define_method(:initialize) { |mode = :CBC| super("AES-#{bits}-#{mode}") } })
    end

    def self.ciphers = (Primitive.cipher_names + ALIASES.keys).sort

    def initialize(name)
      raise "Cipher already initialized!" if @state

      name = Primitive.to_str(name)
      name = ALIASES.fetch(name.downcase, name)
      @state = Primitive.cipher_new(name)
      @name = name.downcase
    end

    def initialize_copy(_other) = @state = Primitive.cipher_copy(state)

    def name = state && @name.upcase.sub("CHACHA", "ChaCha").sub("POLY", "Poly")
    def key_len = Primitive.cipher_facts(state)[0]
    def iv_len = Primitive.cipher_facts(state)[1]
    def block_size = Primitive.cipher_facts(state)[2]
    def authenticated? = Primitive.cipher_facts(state)[3]
    def encrypt = turn(true)
    def decrypt = turn(false)
    def reset = tap { Primitive.cipher_reset(state) }
    def random_key = Random.random_bytes(key_len).tap { |key| self.key = key }
    def random_iv = Random.random_bytes(iv_len).tap { |iv| self.iv = iv }

    def key=(key)
      Primitive.cipher_key(state, sized(key, key_len, "key"))
      @has_key = true
    end

    def iv=(iv)
      Primitive.cipher_iv(state, sized(iv, iv_len, "iv"))
      @has_data = false
    end

    def key_len=(length)
      raise CipherError, "invalid key length" unless Primitive.to_c_int(length) == key_len
    end

    def iv_len=(length)
      Primitive.cipher_iv_len(state, Primitive.to_c_int(length))
    end

    def padding=(padding)
      Primitive.cipher_padding(state, Primitive.to_c_int(padding) != 0)
    end

    def pkcs5_keyivgen(password, salt = nil, iterations = 2048, digest = "MD5")
      iterations = Primitive.to_c_int(iterations || 2048)
      raise ArgumentError, "iterations must be a positive integer" if iterations < 1

      hash, = Primitive.digest_named(digest || "MD5")
      Primitive.cipher_derive_key(state, Primitive.to_str(password), salt && Primitive.to_str(salt), iterations, hash)
      @has_key = true
      nil
    end

    def update(data, buffer = nil)
      data = Primitive.to_str(data)
      self.ccm_data_len = data.bytesize if ccm? && !@has_length
      @has_length = false
      @has_data = true
      output = Primitive.cipher_update(state, data)
      buffer.nil? ? output : Primitive.io_deliver(output, Primitive.io_out_buffer(buffer))
    rescue CipherError
      # CCM has all it needs at this point.
      ccm? ? refuse_tag : raise
    end

    # CCM checks its tag only when it is given the data.
    def final
      update("") if ccm? && !@has_data
      Primitive.cipher_finish(state)
    rescue CipherError
      refuse_tag
    end

    def auth_tag(length = @tag_length || 16) = Primitive.cipher_tag(state, "\0" * Primitive.to_c_int(length).clamp(0, 17), false)

    def auth_tag=(tag)
      Primitive.cipher_tag(state, Primitive.to_str(tag), true)
    end

    def auth_tag_len=(length)
      Primitive.cipher_tag_len(state, Primitive.to_c_int(length))
      @tag_length = length
    end

    def auth_data=(data)
      Primitive.cipher_authenticate(state, Primitive.to_str(data))
    end

    def ccm_data_len=(length)
      Primitive.cipher_message_len(state, Primitive.to_c_int(length))
      @has_length = true
    end

    private

    def ccm? = @name&.end_with?("ccm")
    def state = @state || raise("Cipher not initialized!")
    def refuse_tag = authenticated? && @has_key && !@encrypts ? raise(AuthTagError, "AEAD authentication tag verification failed") : raise

    def turn(encrypts)
      Primitive.cipher_turn(state, @encrypts = encrypts)
      @has_key = false
      self
    end

    def sized(bytes, length, what)
      bytes = Primitive.to_str(bytes)
      bytes.bytesize == length ? bytes : raise(ArgumentError, "#{what} must be #{length} bytes")
    end
  end
end
