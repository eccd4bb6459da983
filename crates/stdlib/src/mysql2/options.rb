module Mysql2
  # The options of a new client: from its Hash, else from an option file, else from the environment.
  # One that the gem or its C library acts on is honoured or refused. Any other is left to the queries, as in the gem.
  module Options
    ALIASES = { user: :username, pass: :password, hostname: :host, dbname: :database, db: :database, sock: :socket }.freeze
    VARIABLES = { password: "MYSQL_PWD", port: "MYSQL_TCP_PORT", default_socket: "MYSQL_UNIX_PORT" }.freeze
    REFUSED = %i[tls_version tls_peer_fingerprint tls_peer_fingerprint_list tls_passphrase tls_sni_name].freeze
    PLUGINS = %w[mysql_native_password caching_sha2_password].freeze
    TLS_MODES = %w[disabled preferred required verify_ca verify_identity].freeze
    FILE_NAMES = {
      "user" => :username, "password" => :password, "host" => :host, "port" => :port, "socket" => :socket, "database" => :database,
      "ssl-ca" => :sslca, "ssl-capath" => :sslcapath, "ssl-cert" => :sslcert, "ssl-key" => :sslkey, "ssl-cipher" => :sslcipher,
      "ssl-crl" => :sslcrl, "ssl-crlpath" => :sslcrlpath, "ssl-mode" => :ssl_mode, "ssl-verify-server-cert" => :sslverify,
      "connect-timeout" => :connect_timeout, "init-command" => :init_command, "default-character-set" => :encoding,
      "default-auth" => :default_auth, "local-infile" => :local_infile, "enable-cleartext-plugin" => :enable_cleartext_plugin,
      "reconnect" => :reconnect
    }.freeze
    FILE_SWITCHES = %i[sslverify local_infile enable_cleartext_plugin reconnect].freeze

    class << self
      def from(given)
        given = given.compact.then { |all| all.slice(*ALIASES.keys).transform_keys(ALIASES).merge(all) }
        options = from_environment.merge(from_file(*given.values_at(:default_file, :default_group)), given)
        # As in the C library, this name means the Unix socket, but here only where no port is asked for.
        options[:socket] ||= options[:default_socket] || "/run/mysqld/mysqld.sock" unless given[:port]
        %i[connect_timeout read_timeout write_timeout].each { options[it] = seconds(it, options[it]) }
        options[:flags] = flags(options) | (options[:local_infile] ? Client::LOCAL_FILES : 0)
        options[:charset] = Charset.new(options.fetch(:encoding, "utf8mb4"))
        options[:ssl_mode] = tls_mode(options)
        check(options)
      end

      def seconds(name, given)
        number = given.nil? || Numeric === given ? given : Integer(given)
        number&.negative? ? raise(Error, "#{name} must be a positive integer, you passed #{number}") : number
      end

      private

      def refuse(name) = raise(Error, "#{name} is not supported")

      def from_environment
        refuse("LIBMYSQL_PLUGINS") unless ENV.fetch("LIBMYSQL_PLUGINS", "").empty?
        VARIABLES.transform_values { ENV.fetch(it, nil) }.compact
                 .merge(enable_cleartext_plugin: ENV["LIBMYSQL_ENABLE_CLEARTEXT_PLUGIN"]&.start_with?("1", "Y", "y"), connect_timeout: 120)
      end

      def from_file(path, group)
        return group ? refuse("default_group with no default_file") : {} unless path

        groups = ["client", "client-server", "client-mariadb", *group].map { "[#{it}]".downcase }
        lines = File.read(path, encoding: "BOM|UTF-8").scrub.lines.map(&:strip).grep_v(/\A([#;]|\z)/)
        lines.grep(/\A!/) { refuse("#{it[/\S+/]} in default_file") }
        lines.slice_before(/\A\[/).select { groups.include?(it[0][/\A\[.*\]/]&.downcase) }.flat_map { it.drop(1) }.to_h { setting_in(it) }
      rescue SystemCallError => error
        raise Error, "cannot read default_file: #{error.message}"
      end

      def setting_in(line)
        name, value = line.split("=", 2).map(&:strip)
        key = FILE_NAMES[name.tr("_", "-").delete_prefix("loose-")] or refuse("#{name} in default_file")
        text = value && (value[/\A(["'])(.*)\1\s*(#.*)?\z/, 2] || value.sub(/\s*#.*/, ""))
        text = text&.gsub(/\\[btnrs\\"']/) { it[1].tr("btnrs", "\b\t\n\r ") }
        [key, FILE_SWITCHES.include?(key) ? !%w[0 off false].include?(text&.downcase) : text]
      end

      def flags(options)
        usual, given = options[:connect_flags] || Client.default_query_options[:connect_flags], options.fetch(:flags, 0)
        return usual | given if Integer === given

        (String === given ? given.split : given).inject(usual) do |all, name|
          word = name.to_s.delete_prefix("-")
          flag = (Client.const_get(word, false) if word.match?(/\A[A-Z]\w*\z/) && Client.const_defined?(word, false))
          raise Error, "Unknown MySQL connection flag: '#{name}'" unless Integer === flag

          name.start_with?("-") ? all & ~flag : all | flag
        end
      end

      def tls_mode(options)
        return "verify_identity" if options[:sslverify] || options[:flags].anybits?(Client::SSL_VERIFY_SERVER_CERT)

        unless (mode = options[:ssl_mode])
          is_asked_for = options[:sslcert] || options[:sslkey] || options[:sslcipher] || options[:flags].anybits?(Client::SSL)
          return options[:sslca] || options[:sslcapath] ? "verify_ca" : is_asked_for ? "required" : "preferred"
        end
        name = Integer === mode ? (TLS_MODES[mode - 1] if mode > 0) : mode.to_s.downcase.delete_prefix("ssl_mode_")
        TLS_MODES.include?(name) ? name : raise(ArgumentError, "unknown ssl_mode #{mode.inspect}")
      end

      def check(options)
        REFUSED.each { refuse("the #{it} option") if options[it] }
        refuse("the COMPRESS flag") if options[:flags].anybits?(Client::COMPRESS)
        refuse("default_auth #{options[:default_auth]}") unless [nil, *PLUGINS].include?(options[:default_auth])
        refuse("get_server_public_key: false") if options[:get_server_public_key] == false
        options
      end
    end
  end
  private_constant :Options
end
