module OpenSSL
  module SSL
    class SSLContext
      DEFAULT_PARAMS = { verify_mode: VERIFY_PEER, verify_hostname: true, options: (OP_ALL & ~OP_DONT_INSERT_EMPTY_FRAGMENTS) | OP_NO_COMPRESSION }.freeze
      DEFAULT_CERT_STORE = X509::Store.new.tap(&:set_default_paths)
      METHODS = %w[SSLv23 TLS TLSv1 TLSv1_1 TLSv1_2].flat_map { [:"#{it}", :"#{it}_client", :"#{it}_server"] }.freeze
      { OFF: 0, CLIENT: 1, SERVER: 2, BOTH: 3, NO_AUTO_CLEAR: 0x80, NO_INTERNAL_LOOKUP: 0x100, NO_INTERNAL_STORE: 0x200, NO_INTERNAL: 0x300 }
        .each { |name, mode| const_set("SESSION_CACHE_#{name}", mode) }

      attr_accessor :cert, :key, :extra_chain_cert, :ca_file, :ca_path, :cert_store, :client_ca, :verify_hostname, :verify_depth,
                    :verify_callback, :servername_cb, :client_cert_cb, :renegotiation_cb, :keylog_cb, :alpn_protocols, :alpn_select_cb
      # No session is ever cached, and no suite takes Diffie-Hellman parameters, so these have nothing to act on.
      attr_accessor :session_cache_mode, :session_cache_size, :session_new_cb, :session_get_cb, :session_remove_cb,
                    :session_id_context, :timeout, :tmp_dh_callback
      alias ssl_timeout timeout
      alias ssl_timeout= timeout=
      undef_method :initialize_copy
      attr_reader :options, :security_level
      attr_writer :verify_mode, :tmp_dh

      %i[npn_protocols= npn_select_cb= sigalgs= client_sigalgs=].each do |name|
        define_method(name) { |value| raise SSLError, "#{name.name.chop} is not supported" unless value.nil? }
      end
      def enable_fallback_scsv = raise(SSLError, "enable_fallback_scsv is not supported")

      def initialize(version = nil)
        @verify_hostname = true
        @options = DEFAULT_PARAMS[:options]
        @security_level = 2
        @modern_suites, @older_suites, @groups = Suites::MODERN, Suites::OLDER, Suites::GROUPS.keys
        @added = []
        SystemDefaults.apply(self)
        self.ssl_version = version if version
      end

      # Unless it is set, a client verifies the server, and a server asks for no certificate.
      def verify_mode = @verify_mode || VERIFY_PEER

      def set_params(settings = {})
        settings = DEFAULT_PARAMS.merge(settings)
        self.options |= settings.delete(:options)
        settings.each { |name, value| public_send(:"#{name}=", value) }
        @cert_store ||= DEFAULT_CERT_STORE unless verify_mode == VERIFY_NONE || @ca_file || @ca_path
        settings
      end

      # A server may have one for each kind of key. The last of a kind counts.
      def add_certificate(certificate, key, chain = nil)
        raise ArgumentError, "public key mismatch" unless certificate.check_private_key(key)

        @added = [[certificate, key, chain], *@added.reject { it[1].oid == key.oid }]
        self
      end

      def options=(options)
        @options = Primitive.to_int(options || OP_ALL)
      end

      def security_level=(level)
        @security_level = Primitive.to_c_int(level)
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

      def ciphers = (@modern_suites + @older_suites).map { Suites.describe(it) }

      def ciphers=(list)
        Primitive.check_frozen(self)
        return if list.nil?

        @older_suites, level = Suites.choose(Array(list).map { Array(it)[0] }.join(":"))
        @security_level = level || @security_level
      end

      def ciphersuites=(list)
        Primitive.check_frozen(self)
        return if list.nil?

        names = Array(list).map { Array(it)[0] }.join(":").split(":")
        chosen = names.filter_map { Suites::NAMES.key(it) } & Suites::MODERN
        @modern_suites = chosen.empty? && !names.empty? ? raise(SSLError, "SSL_CTX_set_ciphersuites: no cipher match") : chosen
      end

      def groups=(list)
        @groups = Suites.groups(Primitive.to_str(list))
      end
      alias ecdh_curves= groups=

      def setup
        return if frozen?

        @store = own_store
        pairs = [*([[@cert, @key, @extra_chain_cert]] if @cert), *@added]
        @identities = pairs.map { identity(*it) }
        @protocols = Array(@alpn_protocols).map { Primitive.to_str(it).dup }
        raise SSLError, "protocol must be 1..255 octets long" unless @protocols.all? { it.bytesize.between?(1, 255) }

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

      def security_bits = Suites::SECURITY_BITS[@security_level.clamp(0, 5)]
      def groups = @groups.select { Suites::GROUPS[it][0] >= security_bits }

      def suites
        (@modern_suites + @older_suites).select do |suite|
          version = Suites.version(suite)
          is_on = @options.nobits?(version == TLS1_2_VERSION ? OP_NO_TLSv1_2 : OP_NO_TLSv1_3)
          is_on && (@min_version..@max_version).cover?(version) && Suites.bits(suite) >= security_bits
        end
      end

      def own_store
        return @cert_store unless @ca_file || @ca_path

        store = @cert_store&.__send__(:copy) || X509::Store.new
        store.add_file(@ca_file) if @ca_file
        store.add_path(@ca_path) if @ca_path
        store
      rescue X509::StoreError => error
        raise SSLError, error.message
      end

      # With no authority named, a client trusts the system's. A server then trusts none, as anyone can get a certificate from those.
      def store(is_client) = @store || (is_client ? DEFAULT_CERT_STORE : X509::Store.new)

      def identity(certificate, key, chain)
        raise SSLError, "the certificate and the key do not match" unless key && certificate.check_private_key(key)

        ders = chain ? [certificate, *chain].map(&:to_der) : path_of(certificate)
        fault = Primitive.x509_weakness(ders, security_bits)
        raise SSLError, "the certificate does not meet the security level: #{Primitive.x509_explain(fault)}" if fault

        Primitive.tls_identity(ders, Primitive.key_handle(key))
      end

      # With no chain given, it is completed from the store as far as that goes.
      def path_of(certificate) = @store ? Primitive.x509_validate(@store.__send__(:policy), [certificate.to_der])[0] : [certificate.to_der]

      # What a socket began with still binds it once `servername_cb` has chosen this context.
      def settings(first = self, protocols = @protocols)
        shared_suites, shared_groups = suites & first.__send__(:suites), groups & first.__send__(:groups)
        raise SSLError, "no protocols available: only TLS 1.2 and 1.3 are supported" if shared_suites.empty? || shared_groups.empty?

        Primitive.tls_settings(shared_suites, shared_groups, @identities, protocols, first.options.anybits?(OP_CIPHER_SERVER_PREFERENCE), @keylog_cb)
      end
    end
  end
end

class << Primitive
  # A client that needs no Ruby. `verify` is :none, :issuer or :name.
  def tls_client_for(context, host, verify, sends_name:, is_strict:)
    context.setup
    rules = { role: OpenSSL::X509::PURPOSE_SSL_SERVER, security_bits: context.__send__(:security_bits), host: (host if verify == :name), is_strict: }
    policy = context.__send__(:store, true).__send__(:policy, **rules) unless verify == :none
    tls_client(context.__send__(:settings), (host if sends_name), policy)
  end

  def tls_cipher(suite) = OpenSSL::SSL.const_get(:Suites).describe(suite)
end
