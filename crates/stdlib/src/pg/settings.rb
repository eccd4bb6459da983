module PG
  # Where and how to connect, from arguments, a connection string or URI, and the environment.
  module Settings
    POSITIONAL = %i[host port options tty dbname user password].freeze
    VARIABLES = {
      host: "PGHOST", hostaddr: "PGHOSTADDR", port: "PGPORT", dbname: "PGDATABASE", user: "PGUSER", password: "PGPASSWORD",
      passfile: "PGPASSFILE", options: "PGOPTIONS", application_name: "PGAPPNAME", connect_timeout: "PGCONNECT_TIMEOUT",
      client_encoding: "PGCLIENTENCODING", sslmode: "PGSSLMODE", sslrootcert: "PGSSLROOTCERT", sslcert: "PGSSLCERT",
      sslkey: "PGSSLKEY", channel_binding: "PGCHANNELBINDING", gssencmode: "PGGSSENCMODE",
      target_session_attrs: "PGTARGETSESSIONATTRS", ssl_min_protocol_version: "PGSSLMINPROTOCOLVERSION",
      ssl_max_protocol_version: "PGSSLMAXPROTOCOLVERSION", service: "PGSERVICE", sslcrl: "PGSSLCRL"
    }.freeze
    SOCKET_OPTIONS = {
      keepalives: %i[SOCKET KEEPALIVE], keepalives_idle: %i[TCP KEEPIDLE], keepalives_interval: %i[TCP KEEPINTVL],
      keepalives_count: %i[TCP KEEPCNT], tcp_user_timeout: %i[TCP USER_TIMEOUT]
    }.freeze
    KNOWN = [*VARIABLES.keys, *SOCKET_OPTIONS.keys, :fallback_application_name, :tty].freeze
    # Any other value of these is refused, since ignoring it could connect to the wrong place, or with less care.
    CHOICES = {
      sslmode: %w[disable allow prefer require verify-ca verify-full], channel_binding: %w[disable prefer require],
      gssencmode: %w[disable prefer], target_session_attrs: %w[any], service: [], sslcrl: []
    }.freeze

    class << self
      def from(arguments)
        named = Hash === arguments.last ? arguments.pop : {}
        raise ArgumentError, "Extra positional parameter 8: #{arguments[7].inspect}" if arguments.size > POSITIONAL.size

        given = (parse(arguments[0].to_s) if arguments.size == 1) || POSITIONAL.zip(arguments).to_h
        given = present(given).merge(present(named))
        given.merge!(present(parse(given[:dbname]) || {})) { |key, old, new| key == :dbname || !named.key?(key) ? new : old }
        settings = present(VARIABLES.transform_values { |name| ENV[name] }).merge(given)
        settings[:user] ||= system_user
        settings[:dbname] ||= settings[:user]
        check(settings)
      end

      # The host, address and port of each server to try.
      def servers(settings)
        hosts, addresses, ports = settings.values_at(:host, :hostaddr, :port).map { it.to_s.split(",", -1) }
        Array.new([hosts.size, addresses.size, 1].max) do |index|
          host, address, port = [hosts[index], addresses[index], ports[ports.size == 1 ? 0 : index]].map { it unless it == "" }
          number = Integer(port || Constants::DEF_PGPORT, exception: false)
          raise ConnectionBad, %(invalid port number: "#{port}") unless number&.between?(1, 65_535)

          [host || address || "/var/run/postgresql", address, number]
        end
      end

      def utf8?(name) = %w[utf8 unicode auto].include?(name.to_s.downcase.delete("-_"))

      # The first match in the password file, which counts only if others cannot read it.
      def saved_password(settings, host, port)
        path = settings[:passfile] || home_file(".pgpass")
        return unless path && File.file?(path) && File.stat(path).mode & 0o077 == 0

        wanted = [host.start_with?("/") ? "localhost" : host, port.to_s, *settings.values_at(:dbname, :user)].map(&:b)
        entries = File.binread(path).lines(chomp: true).map do |line|
          line.scan(/\G((?:\\.|[^:\\])*)(?::|\z)/).flatten.map { it == "*" ? :any : it.gsub(/\\(.)/, '\1') }
        end
        found = entries.find { |entry| entry.size > 4 && wanted.zip(entry).all? { |want, field| field == :any || field == want } }
        found && (found[4] == :any ? "*" : found[4])
      end

      def home_file(name) = ENV["HOME"] && File.join(ENV["HOME"], name).then { it if File.file?(it) }

      private

      def present(settings) = settings.to_h { |key, value| [key.to_sym, value.to_s] }.reject { |_, value| value.empty? }

      def system_user
        require "etc"
        Etc.getpwuid(Process.euid).name
      end

      def check(settings)
        settings.each do |key, value|
          raise ConnectionBad, %(invalid connection option "#{key}") unless KNOWN.include?(key)
          raise ArgumentError, "string contains null byte" if value.include?("\0")
          next unless CHOICES[key]&.none?(value) || (key == :client_encoding && !utf8?(value))

          raise ConnectionBad, %(invalid or unsupported #{key} value: "#{value}")
        end
      end

      # Gives nil for what is just a name.
      def parse(text)
        return parse_uri(text) if text&.start_with?("postgres://", "postgresql://")

        parse_pairs(text) if text&.include?("=")
      end

      def parse_pairs(text)
        pairs = {}
        rest = text.gsub(/\G\s*(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|(?!')((?:\\.|[^\s\\])*))/m) do
          key, quoted, bare = Regexp.last_match.captures
          pairs[key.to_sym] = (quoted || bare).gsub(/\\(.)/m, '\1')
          ""
        end
        rest.strip.empty? ? pairs : raise(ConnectionBad, "malformed connection string")
      end

      def parse_uri(text)
        user, password, places, name, query =
          %r{://(?:([^:@/]*)(?::([^@/]*))?@)?([^/?]*)(?:/([^?]*))?(?:\?(.*))?\z}m.match(text).captures
        hosts, ports = places.split(",").map { /\A(?:\[([^\]]*)\]|([^:]*)):?(.*)/m.match(it).captures }
                             .map { |bracketed, plain, port| [bracketed || plain, port] }.transpose
        pairs = { user:, password:, host: hosts&.join(","), port: ports&.join(","), dbname: name }
        query&.split("&")&.each do |pair|
          key, value = pair.split("=", 2)
          raise ConnectionBad, %(missing key/value separator "=" in URI query parameter) unless value

          pair == "ssl=true" ? pairs[:sslmode] = "require" : pairs[key.to_sym] = value
        end
        pairs.compact.transform_values { |value| value.b.gsub(/%\h\h/) { it[1, 2].hex.chr }.force_encoding("UTF-8") }
      end
    end
  end
  private_constant :Settings
end
