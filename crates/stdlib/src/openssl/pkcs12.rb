module OpenSSL
  # A key and its certificates under one password.
  class PKCS12
    class PKCS12Error < OpenSSLError
    end

    def self.create(password, name, key, certificate, authorities = nil, key_cipher = nil, other_cipher = nil, key_rounds = nil, mac_rounds = nil)
      Primitive.openssl_check(authorities, Array) if authorities
      ders = [certificate, *(authorities || [])].map { Primitive.openssl_check(it, X509::Certificate).to_der }
      password, name, *ciphers = [password || "", name, key_cipher, other_cipher].map { it && Primitive.to_str(it) }
      ciphers.each { raise ArgumentError, "Unknown PBE algorithm #{it}" if it && !Primitive.asn1_names(it) }
      rounds = [key_rounds, mac_rounds].map { Primitive.to_c_int(it || 2048) }
      new(Primitive.pkcs12_seal(Primitive.key_handle(key), ders[0], ders.drop(1), password, name, *ciphers, *rounds), password)
    end

    attr_reader :key, :certificate, :ca_certs

    def initialize(source, password = nil)
      @der = Primitive.pem_source(source)
      key, certificate, authorities = Primitive.pkcs12_open(@der, Primitive.to_str(password || ""))
      @key = key && Primitive.key_object(key)
      @certificate = certificate && X509::Certificate.new(certificate)
      @ca_certs = authorities.map { X509::Certificate.new(it) } unless authorities.empty?
    end

    def to_der = @der.dup
  end
end
