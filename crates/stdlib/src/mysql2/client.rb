module Mysql2
  class Client
    {
      LONG_PASSWORD: 0, FOUND_ROWS: 1, LONG_FLAG: 2, CONNECT_WITH_DB: 3, NO_SCHEMA: 4, IGNORE_SPACE: 8, PROTOCOL_41: 9,
      INTERACTIVE: 10, TRANSACTIONS: 13, SECURE_CONNECTION: 15, MULTI_STATEMENTS: 16, MULTI_RESULTS: 17, REMEMBER_OPTIONS: 31
    }.each { |name, bit| const_set(name, 1 << bit) }
    SSL_MODE_DISABLED, SSL_MODE_PREFERRED, SSL_MODE_REQUIRED, SSL_MODE_VERIFY_CA, SSL_MODE_VERIFY_IDENTITY = *1..5
    OPTION_MULTI_STATEMENTS_ON = 0
    OPTION_MULTI_STATEMENTS_OFF = 1

    ESCAPES = { "\0" => "\\0", "\n" => "\\n", "\r" => "\\r", "\\" => "\\\\", "'" => "\\'", '"' => '\\"', "\x1a" => "\\Z" }.freeze
    private_constant :ESCAPES

    Primitive.bind_to_heap(self, {})

    class << self
      def default_query_options
        @default_query_options ||= { as: :hash, async: false, cast_booleans: false, symbolize_keys: false, cache_rows: true,
                                     database_timezone: :local, application_timezone: nil, cast: true }
      end

      def escape(text) = Primitive.mysql_substitute(text, /[\0\n\r\\'"\x1a]/n, ESCAPES)
    end

    attr_reader :query_options, :read_timeout

    def initialize(options = {})
      raise Error, "Options parameter must be a Hash" unless Hash === options

      @options = options.transform_keys(&:to_sym)
      check_options
      @query_options = self.class.default_query_options.merge(@options.except(:password, :pass))
      @read_timeout = @options[:read_timeout]
      connect
    end

    def query(sql, options = {})
      sql = Primitive.database_text(sql)
      options = @query_options.merge(options)
      converse do |session|
        session.command(:query, sql)
        @current_options = options
        (@is_async = options[:async]) ? session.flush && nil : session.result(options)
      end
    end

    def async_result = @session.use { @session.result(@current_options) if @is_async.tap { @is_async = false } }
    def more_results? = !closed? && @session.busy? && !@session.streaming?
    def store_result = @stored.tap { @stored = nil }
    def abandon_results! = @session.use { @session.discard_results }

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
      order(:ping)
    rescue Error
      false
    end

    def select_db(name) = order(:select_db, Primitive.database_text(name)) && name
    def set_server_option(option) = order(:set_option, [option].pack("v"))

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
    def encoding = Encoding::UTF_8
    def socket = closed? ? raise(Error, "MySQL client is not connected") : @session.link.io.fileno
    def ssl_cipher = @session.link.tls_facts&.then { Primitive.tls_cipher(it[0])[0] }
    def inspect = "#<#{self.class} #{closed? ? "closed" : "thread_id=#{thread_id}"}>"

    def server_info
      version = @session.server_version
      { id: version.scan(/\d+/).first(3).inject(0) { |id, part| (id * 100) + part.to_i }, version: version.dup }
    end

    def read_timeout=(seconds)
      @session.read_timeout = @read_timeout = @options[:read_timeout] = seconds
    end

    private

    def check_options
      %i[connect_timeout read_timeout].each do |name|
        seconds = @options[name] &&= Numeric === @options[name] ? @options[name] : Integer(@options[name])
        raise Error, "#{name} must be a positive integer, you passed #{seconds}" if seconds&.negative?
      end
      # Escaping is safe, and text is tagged rightly, only in the encoding that both sides agreed on.
      unless @options[:encoding].nil? || @options[:encoding].to_s.match?(/\Autf8(mb[34])?\z/i)
        raise Error, "Unsupported charset: #{@options[:encoding].inspect}; the connection is always utf8mb4"
      end

      unsupported = %i[default_file local_infile].find { @options[it] }
      raise Error, "the #{unsupported} option is not supported" if unsupported
    end

    def flags
      given = @options[:flags] || 0
      return given if Integer === given

      (String === given ? given.split : given).inject(0) do |all, name|
        name.start_with?("-") ? all & ~Client.const_get(name[1..]) : all | Client.const_get(name)
      end
    end

    def connect
      @session = Session.new(@options, flags)
      query(@options[:init_command], async: false, stream: false) if @options[:init_command]
    end

    def reconnects? = @options[:reconnect] && !@is_closed

    # A lost connection is replaced only before a command, so none is ever sent twice.
    def converse
      connect if reconnects? && closed?
      @session.then { |session| session.use { yield session } }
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
    Primitive.database_text(text).b.gsub(pattern, replacements).force_encoding(text.encoding == Encoding::BINARY ? "BINARY" : "UTF-8")
  end
end
