module OpenSSL
  module SSL
    class SSLContext
      # The name of each cipher suite, by its id. Those of TLS 1.3 start with "TLS_".
      SUITES = {
        0x1302 => "TLS_AES_256_GCM_SHA384", 0x1301 => "TLS_AES_128_GCM_SHA256", 0x1303 => "TLS_CHACHA20_POLY1305_SHA256",
        0xc02c => "ECDHE-ECDSA-AES256-GCM-SHA384", 0xc02b => "ECDHE-ECDSA-AES128-GCM-SHA256",
        0xcca9 => "ECDHE-ECDSA-CHACHA20-POLY1305", 0xc030 => "ECDHE-RSA-AES256-GCM-SHA384",
        0xc02f => "ECDHE-RSA-AES128-GCM-SHA256", 0xcca8 => "ECDHE-RSA-CHACHA20-POLY1305"
      }.freeze
      private_constant :SUITES

      DEFAULT_PARAMS = { verify_mode: VERIFY_PEER, verify_hostname: true }.freeze
      DEFAULT_CERT_STORE = X509::Store.new.tap(&:set_default_paths)

      SESSION_CACHE_OFF = 0
      SESSION_CACHE_CLIENT = 1
      SESSION_CACHE_SERVER = 2
      SESSION_CACHE_BOTH = 3
      SESSION_CACHE_NO_INTERNAL_STORE = 0x300

      attr_accessor :cert, :key, :extra_chain_cert, :ca_file, :ca_path, :cert_store, :verify_hostname, :verify_depth,
                    :verify_callback, :servername_cb, :alpn_protocols, :alpn_select_cb, :options
      # No session is ever cached, so these change nothing.
      attr_accessor :session_cache_mode, :session_new_cb, :session_id_context, :timeout
      alias ssl_timeout timeout
      alias ssl_timeout= timeout=
      attr_writer :verify_mode

      def initialize(version = nil)
        @verify_hostname = true
        @options = OP_ALL
        @suites = SUITES.keys
        self.ssl_version = version if version
      end

      # Unless it is set, a client verifies the server, and a server asks for no certificate.
      def verify_mode = @verify_mode || VERIFY_PEER

      def set_params(settings = {})
        DEFAULT_PARAMS.merge(settings).each { |name, value| public_send(:"#{name}=", value) }
      end

      def add_certificate(certificate, key, chain = nil)
        raise ArgumentError, "public key mismatch" unless certificate.check_private_key(key)

        @cert = certificate
        @key = key
        @extra_chain_cert = chain
        self
      end

      def min_version=(version)
        @min_version = version_number(version)
      end

      def max_version=(version)
        @max_version = version_number(version)
      end

      def ssl_version=(name)
        name = name.to_s.sub(/_(client|server)\z/, "").sub("v", "")
        self.min_version = self.max_version = (name unless %w[TLS SSL23].include?(name))
      end

      def ciphers = enabled_suites.map { Primitive.tls_cipher(it) }

      # Chooses among the suites of TLS 1.2, by OpenSSL's names and its commoner words for groups of them.
      def ciphers=(list)
        rules = Array(list).map { Array(it)[0] }.join(":").split(/[:, ]/).grep_v(/\A[+@]/)
        banned, wanted = rules.partition { it.start_with?("!", "-") }
        choose_suites(TLS1_2_VERSION) { |name| wanted.any? { covers?(it, name) } && banned.none? { covers?(it[1..], name) } }
      end

      def ciphersuites=(list)
        names = Array(list).join(":").split(":")
        choose_suites(TLS1_3_VERSION) { names.include?(it) }
      end

      def setup
        return if frozen?

        raise SSLError, "the certificate and the key do not match" if @cert && !(@key && @cert.check_private_key(@key))
        raise SSLError, "no protocols available: only TLS 1.2 and 1.3 are supported" if enabled_suites.empty?

        @store = own_store
        Primitive.freeze(self)
        true
      end

      def freeze = tap { setup }

      private

      def version_number(version)
        return (version unless version == 0) if version.nil? || Integer === version

        index = %w[SSL3 TLS1 TLS1_1 TLS1_2 TLS1_3].index(version.to_s) or raise ArgumentError, %(unrecognized version "#{version}")
        SSL3_VERSION + index
      end

      def version_of(suite) = SUITES[suite].start_with?("TLS_") ? TLS1_3_VERSION : TLS1_2_VERSION

      def enabled_suites
        @suites.select do |suite|
          version = version_of(suite)
          (@min_version..@max_version).cover?(version) && @options.to_i.nobits?(version == TLS1_2_VERSION ? OP_NO_TLSv1_2 : OP_NO_TLSv1_3)
        end
      end

      def covers?(rule, name)
        words = [name, *name.split("-"), "ALL", "DEFAULT", "HIGH", "TLSv1.2", "ECDH", "EECDH", "kECDHE", "kEECDH", "a#{name.split("-")[1]}"]
        words += %w[AES AESGCM] if name.include?("AES")
        # Alone, this word means the key exchange by RSA, which no suite here has.
        rule != "RSA" && (rule.split("+") - words).empty?
      end

      def choose_suites(version)
        chosen = SUITES.keys.select { version_of(it) == version && yield(SUITES[it]) }
        raise SSLError, "no cipher match" if chosen.empty?

        @suites = @suites.reject { version_of(it) == version } + chosen
      end

      # Naming any authority turns the system's off.
      def own_store
        return @cert_store || DEFAULT_CERT_STORE unless @ca_file || @ca_path

        store = @cert_store&.dup || X509::Store.new
        store.add_file(@ca_file) if @ca_file
        store.add_path(@ca_path) if @ca_path
        store
      rescue X509::StoreError => error
        raise SSLError, error.message
      end

      def trust = @store.__send__(:trust)

      def settings(verifies)
        chain = [@cert, *@extra_chain_cert].compact.map(&:to_der)
        protocols = Array(@alpn_protocols).map { Primitive.to_str(it) }
        raise SSLError, "protocol must be 1..255 octets long" unless protocols.all? { it.bytesize.between?(1, 255) }

        Primitive.tls_settings(enabled_suites, chain, @cert && Primitive.ivar(@key, :key), (trust if verifies), protocols)
      end

      Primitive.set_ivar(Primitive, :tls_suites, SUITES)
    end
  end
end

class << Primitive
  def tls_prepare(context, verifies)
    context.setup
    context.__send__(:settings, verifies)
  end

  # `[name, version, secret_bits, algorithm_bits]`
  def tls_cipher(suite)
    name = @tls_suites.fetch(suite)
    bits = name.include?("128") ? 128 : 256
    [name.dup, name.start_with?("TLS_") ? "TLSv1.3" : "TLSv1.2", bits, bits]
  end
end
