module PG
  # Every connection option of libpq 18, with its variable and the values that can be honoured here. Any other value is
  # refused, since ignoring it could connect to the wrong place, or with less care.
  module Options
    ANY = //
    NONE = [].freeze
    NUMBER = /\A\s*[-+]?\d+\s*\z/
    TLS_VERSION = /\ATLSv1(\.[123])?\z/i
    METHODS = %w[password md5 gss sspi scram-sha-256 oauth none].freeze
    # A list of methods, all or none of which are negated.
    METHOD_LIST = /\A(!?)(?:#{METHODS.join("|")})(?:,\1(?:#{METHODS.join("|")}))*\z/

    ALL = {
      service: ["PGSERVICE", ANY], user: ["PGUSER", ANY], password: ["PGPASSWORD", ANY], passfile: ["PGPASSFILE", ANY],
      channel_binding: ["PGCHANNELBINDING", %w[disable prefer require]], connect_timeout: ["PGCONNECT_TIMEOUT", /\A\s*[-+]?\d+(\.\d+)?\s*\z/],
      dbname: ["PGDATABASE", ANY], host: ["PGHOST", ANY], hostaddr: ["PGHOSTADDR", ANY], port: ["PGPORT", ANY],
      client_encoding: ["PGCLIENTENCODING", /\A(utf[-_]?8|unicode|auto)\z/i], options: ["PGOPTIONS", ANY],
      application_name: ["PGAPPNAME", ANY], fallback_application_name: [nil, ANY], replication: [nil, ANY],
      keepalives: [nil, NUMBER], keepalives_idle: [nil, NUMBER], keepalives_interval: [nil, NUMBER], keepalives_count: [nil, NUMBER],
      tcp_user_timeout: [nil, NUMBER], require_auth: ["PGREQUIREAUTH", METHOD_LIST], requirepeer: ["PGREQUIREPEER", ANY],
      sslmode: ["PGSSLMODE", %w[disable allow prefer require verify-ca verify-full]], sslnegotiation: ["PGSSLNEGOTIATION", %w[postgres]],
      sslcompression: ["PGSSLCOMPRESSION", %w[0]], sslcert: ["PGSSLCERT", ANY], sslkey: ["PGSSLKEY", ANY], sslpassword: [nil, ANY],
      sslcertmode: ["PGSSLCERTMODE", %w[disable allow]], sslrootcert: ["PGSSLROOTCERT", ANY], sslcrl: ["PGSSLCRL", ANY],
      sslcrldir: ["PGSSLCRLDIR", ANY], sslsni: ["PGSSLSNI", %w[0 1]], sslkeylogfile: [nil, NONE],
      ssl_min_protocol_version: ["PGSSLMINPROTOCOLVERSION", TLS_VERSION], ssl_max_protocol_version: ["PGSSLMAXPROTOCOLVERSION", TLS_VERSION],
      min_protocol_version: ["PGMINPROTOCOLVERSION", %w[3.0]], max_protocol_version: ["PGMAXPROTOCOLVERSION", %w[3.0 3.2 latest]],
      gssencmode: ["PGGSSENCMODE", %w[disable prefer]], krbsrvname: ["PGKRBSRVNAME", %w[postgres]], gsslib: ["PGGSSLIB", NONE],
      gssdelegation: ["PGGSSDELEGATION", %w[0]], load_balance_hosts: ["PGLOADBALANCEHOSTS", %w[disable random]],
      target_session_attrs: ["PGTARGETSESSIONATTRS", %w[any read-write read-only primary standby prefer-standby]],
      scram_client_key: [nil, NONE], scram_server_key: [nil, NONE], oauth_issuer: [nil, NONE], oauth_client_id: [nil, NONE],
      oauth_client_secret: [nil, NONE], oauth_scope: [nil, NONE]
    }.freeze

    # These set a parameter of the session, unless they say "default".
    SESSION_VARIABLES = { datestyle: "PGDATESTYLE", timezone: "PGTZ", geqo: "PGGEQO" }.freeze
    SOCKET = {
      keepalives: %i[SOCKET KEEPALIVE], keepalives_idle: %i[TCP KEEPIDLE], keepalives_interval: %i[TCP KEEPINTVL],
      keepalives_count: %i[TCP KEEPCNT], tcp_user_timeout: %i[TCP USER_TIMEOUT]
    }.freeze

    class << self
      def from_environment
        given = ALL.transform_values { |variable, _| variable && ENV.fetch(variable, nil) }
        given[:sslmode] ||= "require" if ENV["PGREQUIRESSL"]&.start_with?("1")
        given
      end

      # `label`, `dispchar` and `dispsize` are for a dialog that asks for the options. A star hides what is typed.
      def describe(settings)
        ALL.map do |name, (variable)|
          { keyword: name.to_s, envvar: variable&.dup, val: settings[name]&.dup, label: name.to_s.tr("_", " "),
            dispchar: name.match?(/password|secret|_key\z/) ? +"*" : +"", dispsize: 20 }
        end
      end

      def for_session = SESSION_VARIABLES.transform_values { ENV.fetch(it, "") }.reject { |_, value| value.empty? || value.casecmp?("default") }

      def check(name, value)
        _, honoured = ALL.fetch(name) { raise ConnectionBad, %(invalid connection option "#{name}") }
        raise ArgumentError, "string contains null byte" if value.include?("\0")
        return if Array === honoured ? honoured.include?(value) : honoured.match?(value.b)

        raise ConnectionBad, honoured == NONE ? "the #{name} option is not supported" : %(invalid or unsupported #{name} value: "#{value}")
      end
    end
  end
  private_constant :Options
end
