module OpenSSL
  # Public and private keys. As with OpenSSL 3, a key never changes.
  module PKey
    class PKeyError < OpenSSLError
    end

    RSAError = DSAError = DHError = ECError = PKeyError

    class << self
      def read(source, password = nil, &) = Reader.new(source, password, &).first || raise(PKeyError, "Could not parse PKey")
      def new_raw_private_key(kind, bytes) = Primitive.key_object(Primitive.key_from_raw(kind_name(kind), Primitive.to_str(bytes), true))
      def new_raw_public_key(kind, bytes) = Primitive.key_object(Primitive.key_from_raw(kind_name(kind), Primitive.to_str(bytes), false))

      # `kind` is an algorithm's name, or a key whose parameters the new one shares.
      def generate_key(kind, options = nil)
        return kind.__send__(:generate_alike) if PKey === kind
        raise PKeyError, "a DSA key cannot be generated without parameters: use DSA.generate" if kind_name(kind).casecmp?("DSA")

        Primitive.key_object(Primitive.key_generate(kind_name(kind), Primitive.key_options(options)))
      end

      def generate_parameters(kind, options = nil)
        settings = Primitive.key_options(options).each_slice(2).to_h
        made = case kind_name(kind).upcase
               when "EC" then EC.new(settings.delete("ec_paramgen_curve") || raise(PKeyError, "no curve is given"))
               when "DH"
                 bits = Integer(settings.delete("dh_paramgen_prime_len") || 2048)
                 DH.generate(bits, Integer(settings.delete("dh_paramgen_generator") || 2)).public_key
               else raise PKeyError, "cannot generate parameters for #{kind}"
               end
        settings.empty? ? made : raise(PKeyError, "unsupported option: #{settings.keys[0]}")
      end

      private

      def kind_name(kind) = Symbol === kind ? kind.name : Primitive.to_str(kind)
    end

    # Finds the keys in PEM or DER of any of the usual forms, the private ones first.
    class Reader
      include Enumerable

      def initialize(source, password, &ask)
        @bytes = Primitive.pem_source(source)
        @password = password && Primitive.to_str(password)
        @ask = ask
      end

      def each
        blocks = Primitive.pem_blocks(@bytes).sort_by.with_index { |(label), index| [label.end_with?("PRIVATE KEY") ? 0 : 1, index] }
        blocks.unshift([nil, "", @bytes]) if @bytes.start_with?("\x30")
        blocks.each do |label, headers, der|
          key = read(label, headers.include?("ENCRYPTED") ? decrypt(der, headers) : der)
          key ? yield(key) : (break if label&.end_with?("PRIVATE KEY"))
        end
      end

      private

      def password = @password ||= @ask&.call(false)&.then { Primitive.to_str(it) }

      def read(label, der)
        case label
        when /PRIVATE KEY\z/, nil
          key = Primitive.key_read_private(der) || (Primitive.key_read_encrypted(der, password) if encrypted?(der) && password)
          key ? Primitive.key_object(key) : (read("PUBLIC KEY", der) || read("RSA PUBLIC KEY", der) unless label)
        when "PUBLIC KEY" then Primitive.key_read_public(der)&.then { Primitive.key_object(it) }
        when "RSA PUBLIC KEY"
          read("PUBLIC KEY", Primitive.der_sequence(Primitive.der_sequence(Primitive.der_id("rsaEncryption"), ASN1::Null(nil)), ASN1::BitString(der)))
        when "DH PARAMETERS" then DH.new(der)
        when "EC PARAMETERS" then EC.new(EC::Group.new(der))
        end
      end

      def encrypted?(der)
        Primitive.der_split(der).map { it.getbyte(0) } == [0x30, ASN1::OCTET_STRING]
      rescue ASN1::ASN1Error
        false
      end

      def decrypt(der, headers)
        name, iv = headers.match(/^DEK-Info: *([\w-]+),(\h+)/)&.captures
        name && password ? Primitive.key_traditional_cipher(Cipher.new(name).decrypt, password, [iv].pack("H*"), der) : ""
      rescue Cipher::CipherError, ArgumentError
        ""
      end
    end

    class PKey
      include OpenSSL::Marshal
      extend OpenSSL::Marshal::ClassMethods

      def initialize(...)
        raise TypeError, "OpenSSL::PKey::PKey can't be instantiated directly; see docs" if instance_of?(PKey)
      end

      def oid = Primitive.key_kind(handle)
      def inspect = "#<#{self.class}#{" oid=#{oid}" if @key}>"
      def to_text = Primitive.key_describe(handle)
      def public_to_der = Primitive.key_public_der(handle)
      def public_to_pem = Primitive.pem_text("PUBLIC KEY", public_to_der)
      def raw_private_key = Primitive.key_raw(handle, true)
      def raw_public_key = Primitive.key_raw(handle, false)
      def derive(peer) = Primitive.key_derive(handle, Primitive.key_handle(peer))
      def private? = !!@key && Primitive.key_private?(@key)

      def private_to_der(cipher = nil, password = nil, &)
        Primitive.key_private_der(handle, cipher && cipher_of(cipher).name, cipher && password_of(password, &))
      end

      def private_to_pem(cipher = nil, ...) = Primitive.pem_text("#{"ENCRYPTED " if cipher}PRIVATE KEY", private_to_der(cipher, ...))

      def compare?(other)
        raise TypeError, "cannot match different PKey types" unless oid == Primitive.openssl_check(other, PKey).oid

        public_to_der == other.public_to_der
      end

      def sign(digest, data, options = nil)
        raise ArgumentError, "private key is needed" if @key && !private?

        operate(:sign, digest || default_digest, data, nil, options)
      end

      def verify(digest, signature, data, options = nil) = operate(:verify, digest || default_digest, data, Primitive.to_str(signature), options)
      def sign_raw(digest, data, options = nil) = operate(:sign_raw, digest, data, nil, options)
      def verify_raw(digest, signature, data, options = nil) = operate(:verify_raw, digest, data, Primitive.to_str(signature), options)
      def verify_recover(digest, signature, options = nil) = operate(:verify_recover, digest, signature, nil, options)
      def encrypt(data, options = nil) = operate(:encrypt, nil, data, nil, options)
      def decrypt(data, options = nil) = operate(:decrypt, nil, data, nil, options)

      private

      def handle = @key || raise(PKeyError, "the key has no public or private part")
      def default_digest = ("SHA256" unless instance_of?(PKey))
      def generate_alike = OpenSSL::PKey.generate_key(oid)
      def cipher_of(cipher) = Cipher.new(Cipher === cipher ? cipher.name : cipher)
      def immutable(name) = raise(PKeyError, "#{name} is incompatible with OpenSSL 3.0: keys are immutable")
      def password_of(password) = Primitive.to_str(password || (yield true if block_given?) || raise(PKeyError, "no password is given"))

      def operate(operation, digest, input, signature, options)
        hash, = Primitive.digest_named(digest) if digest
        Primitive.key_operate(handle, operation, hash, Primitive.to_str(input), signature, Primitive.key_options(options))
      end

      # Becomes the first key of that class in the source.
      def adopt(owner, source, password, &)
        found = Reader.new(source, password, &).first or raise PKeyError, "Neither PUB key nor PRIV key"
        raise PKeyError, "incorrect pkey type: #{found.oid}" unless owner === found

        become(found)
      end

      def become(other)
        @key = Primitive.ivar(other, :key)
        @group = Primitive.ivar(other, :group)
      end
    end

    # What the keys that have a form older than PKCS #8 share.
    module Traditional
      def public? = !!@key
      def to_der = private? ? Primitive.key_traditional_der(handle) : public_to_der

      def export(cipher = nil, password = nil, &)
        return public_to_pem unless private?

        label = "#{[RSA, DSA, EC].find { it === self }.name.split("::").last} PRIVATE KEY"
        return Primitive.pem_text(label, to_der) unless cipher

        cipher, password = cipher_of(cipher).encrypt, password_of(password, &)
        raise PKeyError, "the password is empty" if password.empty?
        raise PKeyError, "unsupported cipher" if cipher.iv_len < 8 || cipher.authenticated?

        iv = Random.random_bytes(cipher.iv_len)
        headers = "Proc-Type: 4,ENCRYPTED\nDEK-Info: #{cipher.name},#{iv.unpack1("H*").upcase}\n\n"
        Primitive.pem_text(label, Primitive.key_traditional_cipher(cipher, password, iv, to_der), headers)
      end
      alias to_pem export
      alias to_s export

      private

      # The algorithm's parameters as DER, and the public key's own bytes.
      def public_parts = Primitive.der_split(public_to_der).then { |algorithm, key| [Primitive.der_split(algorithm)[1], Primitive.der_value(key)] }
      def numbers_in(der) = Primitive.der_value(der).map(&:value)
    end
    private_constant :Reader, :Traditional
  end
end

class << Primitive
  def key_handle(key) = openssl_check(key, OpenSSL::PKey::PKey).__send__(:handle)
  def key_options(options) = options.nil? ? [] : openssl_check(options, Hash).flat_map { |name, value| [name.to_s, value.to_s] }

  def key_object(handle)
    name = { "rsaEncryption" => :RSA, "id-ecPublicKey" => :EC, "DSA" => :DSA }.fetch(key_kind(handle), :PKey)
    OpenSSL::PKey.const_get(name).allocate.tap { set_ivar(it, :key, handle) }
  end

  def key_traditional_cipher(cipher, password, iv, text)
    cipher.pkcs5_keyivgen(password, iv.byteslice(0, 8), 1)
    cipher.iv = iv
    cipher.update(text) + cipher.final
  end
end
