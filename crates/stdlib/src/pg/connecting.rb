module PG
  # Opening and closing a connection, and the facts about it.
  class Connection
    PROGRAM_NAME = $0.to_s.scrub.freeze
    private_constant :PROGRAM_NAME

    class << self
      def new(*, &) = lend(super(*, &nil), &)
      %i[open connect async_connect sync_connect setdb setdblogin].each { alias_method it, :new }

      def connect_start(*arguments, &) = lend(allocate.tap { it.__send__(:configure, arguments).__send__(:start_opening) }, &)

      def conndefaults = Options.describe({ port: DEF_PGPORT.to_s }.merge(Options.from_environment.compact))
      def conndefaults_hash = conndefaults.to_h { [it[:keyword].to_sym, it[:val]] }
      def quote_connstr(value) = "'#{value.to_s.gsub(/['\\]/) { "\\#{it}" }}'"
      def connect_hash_to_string(settings) = settings.map { |name, value| "#{name}=#{quote_connstr(value)}" }.join(" ")

      def conninfo_parse(text)
        Options.describe(Settings.parse(text) || (text.strip.empty? ? {} : raise(Error, %(missing "=" after "#{text}" in connection info string))))
      end

      def parse_connect_args(*arguments)
        settings = Settings.given(arguments)
        settings[:fallback_application_name] ||= program_name
        connect_hash_to_string(settings)
      end

      def ping(*arguments)
        new(*arguments).close
        PQPING_OK
      rescue ConnectionBad => error
        return PQPING_NO_ATTEMPT unless error.cause
        return error.cause.state == "57P03" ? PQPING_REJECT : PQPING_OK if Login::Refused === error.cause

        error.message.include?("fe_sendauth") ? PQPING_OK : PQPING_NO_RESPONSE
      end
      alias async_ping ping
      alias sync_ping ping

      private

      # The server keeps 63 bytes of a name, so the middle of a long path is left out.
      def program_name = PROGRAM_NAME.size > 63 ? "#{PROGRAM_NAME[0, 30]}...#{PROGRAM_NAME[-30..]}" : PROGRAM_NAME

      def lend(connection)
        return connection unless block_given?

        begin
          yield connection
        ensure
          connection.close unless connection.finished?
        end
      end
    end

    def initialize(*arguments) = configure(arguments).then { begin_session(Login.first_working(@settings)) }

    def connect_poll
      return status == CONNECTION_OK ? PGRES_POLLING_OK : PGRES_POLLING_FAILED unless @opening

      @opening.poll.tap { begin_session(@opening.login) if it == PGRES_POLLING_OK }
    end
    alias reset_poll connect_poll

    def close
      hang_up
      @opening ? @opening = @session = nil : @session.finish
      nil
    end
    alias finish close

    def finished? = !@opening && (@session.nil? || @session.finished? || Primitive.left_behind?(@session.link.wire))
    def reset = tap { hang_up.then { begin_session(Login.first_working(@settings)) } }
    def reset_start = hang_up.then { start_opening }.then { nil }

    def db = @settings[:dbname].dup
    def user = @settings[:user].dup
    def pass = @settings[:password].to_s.dup
    def options = @settings[:options].to_s.dup
    def tty = +""
    def host = session.login.host.dup
    def hostaddr = socket_io.remote_address.then { it.ip? ? it.ip_address : +"" }
    def port = session.login.port
    def conninfo = Options.describe(@settings)
    def conninfo_hash = conninfo.to_h { [it[:keyword].to_sym, it[:val]] }
    def conndefaults = self.class.conndefaults
    def conndefaults_hash = self.class.conndefaults_hash
    def status = @opening&.status || (session.link.closed? ? CONNECTION_BAD : CONNECTION_OK)
    def transaction_status = @opening ? PQTRANS_UNKNOWN : session.transaction_status
    def parameter_status(name) = name == "client_encoding" ? get_client_encoding : session.parameters[name]&.dup
    def protocol_version = 3
    def backend_pid = session.login.key&.first || 0
    def error_message = (@opening || session).error_message.dup
    def socket_io = @opening&.io || session.link.io
    def socket = socket_io.fileno
    def ssl_in_use? = !!session.login.uses_tls
    def ssl_attribute_names = ssl_attributes.keys
    def ssl_attribute(name) = ssl_attributes[Primitive.to_str(name)]

    def ssl_attributes
      suite, = session.link.tls_facts || (return {})
      cipher, protocol, bits = Primitive.tls_cipher(suite)
      { "library" => "rustls", "key_bits" => bits.to_s, "cipher" => cipher, "compression" => "off", "protocol" => protocol }
    end

    def server_version
      major, minor, patch = parameter_status("server_version").to_s[/[\d.]*/].split(".").map(&:to_i)
      (major.to_i * 10_000) + (major.to_i >= 10 ? minor.to_i : (minor.to_i * 100) + patch.to_i)
    end

    def inspect = "#{to_s.chop} #{finished? ? "finished" : facts.compact.map { it.join("=") }.join(" ")}>"

    private

    def configure(arguments)
      @settings = Settings.from(arguments)
      @settings[:fallback_application_name] ||= Connection.__send__(:program_name)
      @type_map_for_queries = @type_map_for_results = TypeMapAllStrings.new
      @field_name_type = :string
      self
    end

    def start_opening = @opening = Opening.new(@settings)
    def hang_up = (@opening || session).close

    def begin_session(login)
      @opening = nil
      @session = Session.new(self, login)
      set_default_encoding
    end

    def session
      raise UnableToSend.new("no connection to the server\n", connection: self) if @opening

      @session && !@session.finished? ? @session : raise(ConnectionBad.new("connection is closed", connection: self))
    end

    # What is usual is nil.
    def facts
      unusual = ->(prefix, number) { PG.constant_name(prefix, number) unless number == 0 }
      return { status: unusual.call("CONNECTION_", status) } unless status == CONNECTION_OK

      { transaction_status: unusual.call("PQTRANS_", transaction_status), nonblocking: (true if nonblocking?),
        pipeline_status: unusual.call("PQ_PIPELINE_", pipeline_status), client_encoding: (get_client_encoding if internal_encoding != Encoding::UTF_8),
        **{ type_map_for_results:, type_map_for_queries: }.reject { |_, map| TypeMapAllStrings === map },
        encoder_for_put_copy_data:, decoder_for_get_copy_data:, host:, port:, user: }
    end
  end
end
