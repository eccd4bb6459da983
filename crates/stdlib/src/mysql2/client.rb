module Mysql2
  class Client
    {
      LONG_PASSWORD: 0, FOUND_ROWS: 1, LONG_FLAG: 2, CONNECT_WITH_DB: 3, NO_SCHEMA: 4, COMPRESS: 5, ODBC: 6, LOCAL_FILES: 7,
      IGNORE_SPACE: 8, PROTOCOL_41: 9, INTERACTIVE: 10, SSL: 11, IGNORE_SIGPIPE: 12, TRANSACTIONS: 13, SECURE_CONNECTION: 15,
      MULTI_STATEMENTS: 16, MULTI_RESULTS: 17, PS_MULTI_RESULTS: 18, CONNECT_ATTRS: 20, SESSION_TRACK: 23,
      SSL_VERIFY_SERVER_CERT: 30, REMEMBER_OPTIONS: 31
    }.each { |name, bit| const_set(name, 1 << bit) }
    SSL_MODE_DISABLED, SSL_MODE_PREFERRED, SSL_MODE_REQUIRED, SSL_MODE_VERIFY_CA, SSL_MODE_VERIFY_IDENTITY = *1..5
    %w[SYSTEM_VARIABLES SCHEMA STATE_CHANGE GTIDS TRANSACTION_CHARACTERISTICS TRANSACTION_STATE]
      .each_with_index { |name, kind| const_set("SESSION_TRACK_#{name}", kind) }
    OPTION_MULTI_STATEMENTS_ON = 0
    OPTION_MULTI_STATEMENTS_OFF = 1

    ESCAPES = { "\0" => "\\0", "\n" => "\\n", "\r" => "\\r", "\\" => "\\\\", "'" => "\\'", '"' => '\\"', "\x1a" => "\\Z" }.freeze
    # The first word of a statement, after any comments.
    VERB = %r{\A(?:\s|/\*.*?\*/|(?:--|#).*?\n)*+(BEGIN|START\s+TRANSACTION|COMMIT|ROLLBACK(?!\s+(?:WORK\s+)?TO\b))\b}imn
    private_constant :ESCAPES, :VERB

    Primitive.bind_to_heap(self, {})

    class << self
      def default_query_options
        @default_query_options ||= { as: :hash, async: false, cast_booleans: false, symbolize_keys: false, cache_rows: true,
                                     database_timezone: :local, application_timezone: nil, cast: true,
                                     connect_flags: REMEMBER_OPTIONS | LONG_PASSWORD | LONG_FLAG | TRANSACTIONS | PROTOCOL_41 |
                                                    SECURE_CONNECTION | CONNECT_ATTRS }
      end

      # The release of the C library whose options this follows.
      def info = { id: 80_400, version: "8.4.0".encode("US-ASCII"), header_version: "8.4.0".encode("US-ASCII") }
      def escape(text) = Primitive.mysql_substitute(text, /[\0\n\r\\'"\x1a]/n, ESCAPES)
    end

    attr_reader :query_options, :read_timeout

    def initialize(options = {})
      raise Error, "Options parameter must be a Hash" unless Hash === options

      given = options.transform_keys(&:to_sym)
      @options = Options.from(given)
      @query_options = self.class.default_query_options.merge(given.except(:password, :pass))
      @read_timeout = @options[:read_timeout]
      connect
    end

    def query(sql, options = {})
      sql = Primitive.database_text(sql)
      options = @query_options.merge(options)
      raise Error, "This connection is in use by: #{@asker.inspect}" if @is_async && !@asker.equal?(Fiber.current)

      converse(sql) do |session|
        session.command(:query, sql)
        @current_options = options
        @asker = Fiber.current if options[:async]
        (@is_async = options[:async]) ? session.flush && nil : session.result(options)
      end
    end

    def async_result = @session.use { @session.result(@current_options) if @is_async.tap { @is_async = false } }
    def more_results? = !closed? && @session.busy? && !@session.streaming?
    def store_result = @stored.tap { @stored = nil }
    def abandon_results! = @session.use { (@is_async = false).then { @session.discard_results } }

    def next_result
      @session.use { more_results?.tap { |has_more| @stored = @session.result(@current_options || @query_options) if has_more } }
    end

    def prepare(sql)
      sql = Primitive.database_text(sql)
      converse do |session|
        session.command(:prepare, sql)
        Statement.new(self, session, *session.receive.drop(1))
      end
    end

    def escape(text)
      raise Error, "MySQL client is not connected" if closed? && !reconnects?

      @session.plain_backslashes? ? Primitive.mysql_substitute(text, /'/n, "'" => "''") : Client.escape(text)
    end

    def ping
      @session.forget_transaction if closed?
      order(:ping)
    rescue Error
      false
    end

    def select_db(name) = order(:select_db, Primitive.database_text(name)) && (@options[:database] = name)

    def set_server_option(option)
      order(:set_option, [option].pack("v"))
    rescue Error
      false
    end

    def close
      @is_closed = true
      @session.close
      nil
    end

    def closed? = @session.closed?
    def affected_rows = @session.affected_rows
    def last_id = @session.last_id
    def warning_count = @session.warning_count
    def thread_id = @session.thread_id
    def query_info_string = @session.info
    def query_info = @session.info.to_s.scan(/(\w[\w ]*): (\d+)/).to_h { |name, count| [name.downcase.to_sym, count.to_i] }
    def info = self.class.info
    def encoding = @session.charset.encoding
    def session_track(kind) = @session.changes.filter_map { |its_kind, text| text if its_kind == kind }.then { it unless it.empty? }
    def socket = closed? ? raise(Error, "MySQL client is not connected") : @session.link.io.fileno
    def ssl_cipher = @session.link.tls_facts&.then { Primitive.tls_cipher(it[0])[0] }
    def inspect = "#<#{self.class} #{closed? ? "closed" : "thread_id=#{thread_id}"}>"

    def server_info
      raise Error, "MySQL client is not connected" if closed? && !reconnects?

      version = @session.server_version
      { id: version.scan(/\d+/).first(3).inject(0) { |id, part| (id * 100) + part.to_i }, version: @session.charset.text(version) }
    end

    def read_timeout=(seconds)
      @session.read_timeout = @read_timeout = @options[:read_timeout] = Options.seconds(:read_timeout, seconds)
    end

    # Whether it tells the server that it is leaving when it is collected. A forked child never does.
    def automatic_close? = @options.fetch(:automatic_close, true) ? true : false

    def automatic_close=(closes)
      @session.say_farewell(@options[:automatic_close] = closes)
    end

    def reconnect=(reconnects)
      @options[:reconnect] = reconnects
    end

    private

    def connect
      @session = Session.new(@options)
      query("SET character_set_results = #{@session.charset.name}", async: false) unless encoding == Encoding::UTF_8
      query(@options[:init_command], async: false, stream: false) if @options[:init_command]
    end

    def reconnects? = @options[:reconnect] && !@is_closed

    # A lost connection is replaced only before a command, so none is ever sent twice.
    def converse(sql = "")
      reconnect(sql) if reconnects? && closed?
      @session.then { |session| session.use { yield session } }
    end

    # The rest of a transaction that was lost must not run, since a new connection would commit each statement of it.
    def reconnect(sql)
      if @session.in_transaction?
        verb = sql.b[VERB, 1]
        @session.forget_transaction if verb
        if verb.nil? || verb.casecmp?("COMMIT")
          raise Error.new_with_args("MySQL server has gone away, and the transaction was rolled back", nil, 2006, "HY000")
        end
      end
      connect
    end

    def order(*command)
      converse do |session|
        session.command(*command)
        !session.receive.nil?
      end
    end
  end
end

class << Primitive
  # Works on the bytes of UTF-8, in which no character hides a quote or a backslash.
  def mysql_substitute(text, pattern, replacements)
    text = to_str(text)
    escaped = database_text(text).b.gsub!(pattern, replacements) or return text

    text.encoding == Encoding::BINARY ? escaped : escaped.force_encoding(Encoding::UTF_8).encode(text.encoding)
  end
end
