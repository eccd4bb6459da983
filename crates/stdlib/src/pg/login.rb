module PG
  # One attempt to connect: the socket, TLS and the password.
  class Login
    include Constants

    Link = Rutile::DatabaseLink
    SCRAM = "SCRAM-SHA-256".freeze
    BOUND_SCRAM = "SCRAM-SHA-256-PLUS".freeze

    # The server has answered, and said no.
    class Refused < Link::Broken
      attr_accessor :state
    end

    CANCEL_PATIENCE = 10
    METHOD_NAMES = { authenticated: "none", password: "password", md5: "md5", sasl: "scram-sha-256" }.freeze

    # Tries each server in turn, and gives the login that worked. An Opening takes over the waiting.
    def self.first_working(settings, opening = nil)
      servers = Settings.servers(settings)
      servers.shuffle!(random: Random.new) if settings[:load_balance_hosts] == "random"
      wanted = settings.fetch(:target_session_attrs, "any")
      failures = (wanted == "prefer-standby" ? %w[standby any] : [wanted]).product(servers).map do |kind, (host, address, port)|
        return new(settings, host, address, port, kind).run(opening)
      rescue Link::Broken, SystemCallError, SocketError, IO::TimeoutError => error
        place = host.start_with?("/") ? %(on socket "#{host}/.s.PGSQL.#{port}") : %(at "#{host}", port #{port})
        ["connection to server #{place} failed: #{error.message.chomp}\n", error]
      end
      raise ConnectionBad, failures.map { it[0].b }.join, cause: failures.last[1]
    end

    attr_reader :link, :host, :port, :parameters, :key, :uses_tls

    def initialize(settings, host, address, port, kind)
      @settings = settings
      @kind = kind
      @host = host
      @address = address
      @port = port
      @is_local = !address && host.start_with?("/")
      @deadline = Link.deadline(settings[:connect_timeout].to_f.then { it if it > 0 })
    end

    # "prefer" and "allow" try the other way if TLS fails, or if the server's rules turn the first way down.
    def run(opening)
      @opening = opening
      @mode = @is_local ? "disable" : @settings[:sslmode]
      attempt(!%w[disable allow].include?(@mode))
    rescue Link::Broken => error
      is_turned_down = Refused === error && error.state == "28000"
      raise unless @mode == "allow" ? is_turned_down : @mode == "prefer" && @uses_tls && (is_turned_down || !@has_answered)

      attempt(@mode == "allow")
    end

    # Uses up this login, so it is for a copy. The server hangs up once it has signalled the backend, so after this
    # returns the request cannot strike a later query.
    def request_cancel
      raise Link::Broken, "connection is closed" if @link.closed?

      @deadline = Link.deadline(CANCEL_PATIENCE)
      link = @link = Link.to(@link.io.remote_address, @deadline)
      @mode = "require"
      start_tls if @uses_tls
      queue(:cancel, *@key || [0, 0])
      await { false }
    rescue Link::Broken => error
      raise unless error.message.include?("closed the connection") && link.sent?
    ensure
      link&.close
    end

    private

    def attempt(wants_tls)
      @link = @is_local ? Link.unix("#{@host}/.s.PGSQL.#{@port}") : dial(@address || @host)
      @opening&.adopt(@link)
      @is_local ? check_peer : tune_socket
      @uses_tls = false
      start_tls if wants_tls
      name = @settings[:application_name] || @settings[:fallback_application_name]
      startup = { user: @settings[:user], database: @settings[:dbname], options: @settings[:options], application_name: name,
                  replication: @settings[:replication], client_encoding: "UTF8", **Options.for_session }
      queue(:startup, *startup.compact.flatten.map { Primitive.database_text(it.to_s) })
      authenticate
      await_ready
      check_kind unless @kind == "any"
      has_worked = true
      self
    ensure
      @link&.close unless has_worked
    end

    def dial(host) = @opening ? @opening.dial(host, @port) : Link.tcp(host, @port, @deadline)

    # 0 leaves the system's default, except as the switch.
    def tune_socket
      Options::SOCKET.each do |key, option|
        number = @settings[key]&.to_i or next
        @link.io.setsockopt(*option, number.clamp(0, (2**31) - 1)) if number > 0 || key == :keepalives
      end
    end

    def check_peer
      wanted = @settings[:requirepeer] or return
      actual = Files.account(@link.io.getpeereid[0]).name
      raise Link::Broken, %(requirepeer specifies "#{wanted}", but actual peer user name is "#{actual}") unless actual == wanted
    end

    def check_kind
      queue(:query, "SELECT pg_catalog.current_setting('transaction_read_only')::pg_catalog.bool, pg_catalog.pg_is_in_recovery()")
      rows = []
      nil until receive(:columns, :complete, :ready, rows:)[0] == :ready
      is_read_only, is_standby = rows[0] && Rutile::RowDecoder.new([[:boolean]] * 2).values(rows[0])
      case @kind
      when "read-write" then raise Link::Broken, "session is read-only" if is_read_only
      when "read-only" then raise Link::Broken, "session is not read-only" unless is_read_only
      when "primary" then raise Link::Broken, "server is in hot standby mode" if is_standby
      else raise Link::Broken, "server is not in hot standby mode" unless is_standby
      end
    end

    def queue(*request) = Primitive.pg_queue(@link.wire, *request)
    def await(&) = @link.await(@deadline, &) || raise(Link::Broken, "timeout expired")

    def start_tls
      queue(:tls)
      is_offered, = await { Primitive.pg_tls_answer(@link.wire).then { [it] unless it.nil? } }
      unless is_offered || %w[allow prefer].include?(@mode)
        raise Link::Broken, "server does not support SSL, but SSL was required"
      end

      Primitive.link_start_tls(@link.wire, @tls_client ||= tls_client) if (@uses_tls = is_offered)
    end

    def tls_client
      roots = Files.roots(@settings)
      verify = @mode == "verify-full" ? :name : roots || @mode == "verify-ca" ? :issuer : :none
      roots = nil if roots == "system"
      # Anyone can get a certificate from one of the system's roots, so only the name would prove anything.
      raise Link::Broken, %(the system's roots need sslmode "verify-full") if verify == :issuer && !roots

      min_version, max_version = @settings.values_at(:ssl_min_protocol_version, :ssl_max_protocol_version)
                                          .map { it&.upcase&.delete("V")&.tr(".", "_") }
      Link.tls_client(@host, verify, ca_file: roots, min_version:, max_version:, identity: Files.identity(@settings), is_strict: true,
                                     revocations: verify == :none ? [] : Files.revocations(@settings), sends_name: @settings[:sslsni] != "0")
    end

    def receive(*kinds, rows: nil)
      kind, *fields = await { Primitive.pg_receive(@link.wire, rows) }
      @has_answered = true
      return receive(*kinds, rows:) if kind == :notice
      return kind, *fields if kinds.include?(kind)
      raise Link::Broken, "unexpected message from the server" unless kind == :error

      raise Refused.new(Messages.describe(fields.to_h)).tap { it.state = fields.to_h[PG_DIAG_SQLSTATE] }
    end

    def password
      found = @settings[:password] || Files.saved_password(@settings, @host, @port)
      Primitive.database_text(found || raise(Link::Broken, "fe_sendauth: no password supplied"))
    end

    def authenticate
      method, *details = receive(:authenticated, :password, :md5, :sasl)
      check_method(METHOD_NAMES[method])
      binding = channel_binding if method == :sasl && details.include?(BOUND_SCRAM)
      if @settings[:channel_binding] == "require" && !binding
        raise Link::Broken, "channel binding is required, but the server did not offer it"
      end

      case method
      when :authenticated then return
      when :password then queue(:password, password)
      when :md5 then queue(:password, Primitive.pg_md5_password(@settings[:user], password, details[0]))
      else prove_with_scram(binding, details.include?(BOUND_SCRAM))
      end
      receive(:authenticated)
    end

    # It comes before any answer, which could give the password away.
    def check_method(name)
      listed = @settings[:require_auth]&.split(",") or return
      return if listed[0].start_with?("!") ? !listed.include?("!#{name}") : listed.include?(name)

      raise Link::Broken, %(require_auth "#{@settings[:require_auth]}" failed: the server asked for the method "#{name}")
    end

    # The hash of the server's certificate that RFC 5929 asks for, where its signature names one.
    def channel_binding
      return if !@uses_tls || @settings[:channel_binding] == "disable"

      certificate = OpenSSL::X509::Certificate.new(@link.tls_facts[2][0])
      bits = certificate.signature_algorithm[/sha(1|224|256|384|512)/i, 1]
      OpenSSL::Digest.digest("SHA#{bits == "1" ? 256 : bits}", certificate.to_der) if bits
    end

    def prove_with_scram(binding, server_can_bind)
      could_bind = @uses_tls && !server_can_bind && @settings[:channel_binding] != "disable"
      scram, opening = Primitive.pg_scram_start(password, binding, could_bind)
      queue(:sasl_start, binding ? BOUND_SCRAM : SCRAM, opening)
      queue(:sasl, Primitive.pg_scram_continue(scram, receive(:sasl_continue)[1]))
      Primitive.pg_scram_finish(scram, receive(:sasl_final)[1])
    end

    def await_ready
      @parameters = {}
      until (message = receive(:parameter, :key, :ready))[0] == :ready
        message.shift == :key ? @key = message : @parameters.store(*message)
      end
    end
  end
  private_constant :Login
end
