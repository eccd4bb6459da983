module OpenSSL
  module KDF
    class KDFError < OpenSSLError
    end

    module_function

    def pbkdf2_hmac(password, salt:, iterations:, length:, hash:)
      common = Primitive.kdf_arguments(password, salt, length)
      hash = Primitive.digest_named(hash)[0]
      iterations = Primitive.to_c_int(iterations)
      return "".b if common.last == 0
      raise KDFError, "PKCS5_PBKDF2_HMAC: invalid iteration count" if iterations < 1

      Primitive.kdf_pbkdf2(*common, hash, iterations)
    end

    def scrypt(password, **settings)
      missing = %i[salt N r p length].reject { settings.key?(it) }
      unknown = settings.keys - %i[salt N r p length]
      { "missing" => missing, "unknown" => unknown }.each do |fault, names|
        raise ArgumentError, "#{fault} keyword#{"s" if names.size > 1}: #{names.map(&:inspect).join(", ")}" unless names.empty?
      end
      common = Primitive.kdf_arguments(password, settings[:salt], settings[:length])
      costs = settings.values_at(:N, :r, :p).map { Primitive.to_int(it) }
      common.last == 0 ? "".b : Primitive.kdf_scrypt(*common, *costs)
    end

    def hkdf(secret, salt:, info:, length:, hash:)
      Primitive.kdf_hkdf(*Primitive.kdf_arguments(secret, salt, length), Primitive.digest_named(hash)[0], Primitive.to_str(info))
    end
  end

  module PKCS5
    module_function

    def pbkdf2_hmac(password, salt, iterations, length, hash) = KDF.pbkdf2_hmac(password, salt:, iterations:, length:, hash:)
    def pbkdf2_hmac_sha1(password, salt, iterations, length) = pbkdf2_hmac(password, salt, iterations, length, "SHA1")
  end
end

class << Primitive
  def kdf_arguments(secret, salt, length)
    arguments = [to_str(secret), to_str(salt), to_c_int(length)]
    arguments.last < 0 ? raise(ArgumentError, "negative string size (or size too big)") : arguments
  end
end
