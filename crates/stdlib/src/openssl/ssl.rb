require "openssl" unless defined?(OpenSSL::X509)

module OpenSSL
  module SSL
    class SSLError < OpenSSLError
    end

    class SSLErrorWaitReadable < SSLError
      include IO::WaitReadable
    end

    class SSLErrorWaitWritable < SSLError
      include IO::WaitWritable
    end

    VERIFY_NONE = 0
    VERIFY_PEER = 1
    VERIFY_FAIL_IF_NO_PEER_CERT = 2
    VERIFY_CLIENT_ONCE = 4

    SSL3_VERSION, TLS1_VERSION, TLS1_1_VERSION, TLS1_2_VERSION, TLS1_3_VERSION = *0x300..0x304

    OP_CIPHER_SERVER_PREFERENCE = 0x400000
    OP_IGNORE_UNEXPECTED_EOF = 0x80
    OP_NO_TLSv1_2 = 0x8000000
    OP_NO_TLSv1_3 = 0x20000000
    # These turn off what rustls never does, or work around peers that it never talks to.
    OP_ALL = 0x80000850
    OP_DONT_INSERT_EMPTY_FRAGMENTS = 0x800
    OP_NO_TICKET = 0x4000
    OP_NO_COMPRESSION = 0x20000
    OP_NO_SSLv2 = 0
    OP_NO_SSLv3 = 0x2000000
    OP_NO_TLSv1 = 0x4000000
    OP_NO_TLSv1_1 = 0x10000000
    OP_NO_RENEGOTIATION = 0x40000000
    OP_NO_SESSION_RESUMPTION_ON_RENEGOTIATION = 0x10000
    OP_SINGLE_DH_USE = OP_SINGLE_ECDH_USE = 0

    module_function

    def verify_certificate_identity(certificate, hostname) = Primitive.x509_names_host?(certificate.__send__(:draft), Primitive.to_str(hostname))
    def verify_hostname(hostname, pattern) = Primitive.x509_host_matches?(Primitive.to_str(hostname), Primitive.to_str(pattern))
    def verify_wildcard(label, pattern) = Primitive.x509_label_matches?(Primitive.to_str(label), Primitive.to_str(pattern))
  end
end

%w[suites system_defaults context buffering handshake socket].each { require "openssl/#{it}" }
