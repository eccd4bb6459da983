module Mysql2
  # The conversation on one connection. A command goes out only when the last one's answer has all been read, also after
  # a wait that was cut short, so no row can answer the wrong command.
  class Session
    Link = Rutile::DatabaseLink
    COMMANDS = { quit: 1, select_db: 2, query: 3, ping: 14, prepare: 22, close_statement: 25, set_option: 27 }.freeze
    FAREWELL = [1, COMMANDS[:quit]].pack("VC").freeze
    FILE_PIECE = 1 << 16
    IN_TRANSACTION = 0x1
    NO_BACKSLASH_ESCAPES = 0x200

    attr_reader :link, :thread_id, :server_version, :affected_rows, :last_id, :warning_count, :info, :charset, :status, :changes
    attr_accessor :read_timeout

    def initialize(options)
      @lock = Mutex.new
      @unused_statements = []
      @layouts = {}
      @charset = options[:charset]
      @read_timeout = options[:read_timeout]
      @write_timeout = options[:write_timeout]&.nonzero?
      deadline = Link.deadline(options[:connect_timeout]&.nonzero?)
      dial(options, deadline)
      log_in(options, deadline)
      @sends_files = options[:flags].anybits?(Client::LOCAL_FILES)
      say_farewell(options.fetch(:automatic_close, true))
      has_worked = true
    rescue Link::Broken => error
      raise failure(error.message.match?(/SSL|certificate/) ? 2026 : 2013, "Can't connect to server: #{error.message}"), cause: nil
    ensure
      @link&.close unless has_worked
    end

    def closed? = @link.closed?
    def busy? = @link.busy? && !@is_interrupted
    def in_transaction? = @status.anybits?(IN_TRANSACTION)
    def forget_transaction = @status &= ~IN_TRANSACTION
    def plain_backslashes? = @status.anybits?(NO_BACKSLASH_ESCAPES)
    def say_farewell(does) = Primitive.link_farewell(@link.wire, does ? FAREWELL : "")
    def forget_statement(id) = @unused_statements << id

    # Threads take turns. The block runs once an interrupted query has been ended and its answer thrown away.
    def use
      @lock.synchronize do
        recover if @is_interrupted
        raise Error, "MySQL client is not connected#{Primitive.heap_note(@link.wire)}" if closed?

        yield
      rescue Link::Broken => error
        @link.close
        raise failure(2013, "Lost connection to MySQL server during query: #{error.message}"), cause: nil
      end
    end

    def command(name, argument = "") = begin_command { queue(name, @last_argument = argument) }
    def execute(id, parameters) = begin_command { Primitive.mysql_execute(@link.wire, @state, id, parameters) }

    def flush
      await(@write_timeout) { @link.sent? } or raise Link::Broken, "write_timeout expired after #{@write_timeout} seconds"
    end

    # The next event that is not a row. With `is_partial`, also nil as soon as there are rows.
    def receive(rows = [], is_partial: false)
      flush if @write_timeout
      event = await(@read_timeout) { Primitive.mysql_receive(@link.wire, @state, rows) || (is_partial && !rows.empty?) }
      raise Error::TimeoutError, "Timeout waiting for a response from the last query. (waited #{@read_timeout} seconds)" unless event

      return if event == true

      event[0] == :file ? send_file(event[1]) : note(event)
    end

    # Reads the outcome of one statement, and gives its rows if it has any.
    def result(options)
      event = receive
      return (@last_id = event[2]).then { nil } unless event[0] == :columns

      layout = Primitive.database_layout(@layouts, event[2]) { Layout.new(event[1], @charset) }
      return @stream = @last_stream = Result.of(layout, [], options, self) if options[:stream]

      receive(rows = [])
      @affected_rows = rows.size
      Result.of(layout, rows, options, self)
    end

    def streaming?(result = @stream) = !@stream.nil? && @stream.equal?(result)

    # Adds some rows to those of a streamed result. False once there are no more.
    def stream_into(rows) = !receive(rows, is_partial: true)

    def discard_results
      @last_stream = nil
      receive(is_partial: true) while busy?
    end

    def close
      # Closing under another thread's wait interrupts that query. One that was only sent is left to finish.
      @link.cancel if @lock.locked?
      @link.hang_up { queue(:quit, "") unless busy? }
    end

    private

    def failure(number, message) = Error.new_with_args(message, nil, number, "HY000")
    def queue(name, argument) = Primitive.mysql_command(@link.wire, @state, COMMANDS[name], argument)

    def begin_command
      raise failure(2014, "Commands out of sync; you can't run this command now") if busy? || @last_stream&.unread?

      @last_stream = nil
      queue(:close_statement, [@unused_statements.shift].pack("V")) until @unused_statements.empty?
      yield
    end

    # As in the gem, a timeout closes the connection. An interruption keeps it, and with it any transaction.
    def await(silence, &)
      outcome = @link.await(nil, silence, &)
      has_ended = true
      outcome || @link.cancel.then { @link.close }.then { nil }
    ensure
      @is_interrupted = true if !has_ended && @link.busy?
    end

    # The answer that was thrown away told whether a transaction is open, so a ping asks again.
    def recover
      Kernel.sleep(0.001) while @link.cancelling?
      @is_interrupted = false
      @stream = @last_stream = nil
      return if closed?

      queue(:ping, "")
      receive
    end

    # A server could ask for any file at any time, so only one that the query itself names is sent.
    def send_file(name)
      is_named = @sends_files && ["'#{Client.escape(name)}'", %("#{Client.escape(name)}")].any? { @last_argument.b.include?(it.b) }
      raise Link::Broken, "the server asked for a file that local_infile and the query do not allow" unless is_named

      unreadable = upload(name)
      is_whole = true
      Primitive.mysql_continue(@link.wire, @state, "")
      receive.tap { raise failure(2, "#{unreadable.class.new.message}: #{name}") if unreadable }
    ensure
      # The server would take the end of what was sent for the end of the file.
      @link.close unless is_whole
    end

    # Gives why the file could not be opened, if it could not.
    def upload(name)
      file = File.open(name, "rb")
    rescue SystemCallError => error
      error
    else
      Primitive.mysql_continue(@link.wire, @state, file.read(FILE_PIECE)).then { flush } until file.eof?
    ensure
      file&.close
    end

    def note(event)
      @stream = nil unless event[0] == :columns
      _, @affected_rows, _, @status, @warning_count, @info, @changes = event if event[0] == :done
      raise Error.new_with_args(@charset.text(event[1]), nil, event[2], (event[3] || "HY000").encode("US-ASCII")) if event[0] == :failed

      event
    end

    def dial(options, deadline)
      @host = options.fetch(:host, "localhost").to_s
      port = Integer(options[:port] || 0).nonzero? || 3306
      path = options[:socket]&.to_s if ["localhost", ""].include?(@host)
      @is_local = !path.nil?
      @link = path ? Link.unix(path) : Link.tcp(@host, port, deadline)
    rescue SocketError
      raise failure(2005, "Unknown MySQL server host '#{@host}'")
    rescue SystemCallError, IO::TimeoutError => error
      raise failure(path ? 2002 : 2003, "Can't connect to MySQL server on '#{path || @host}' (#{error.message})")
    end

    def tls_client(options, mode)
      return if mode == "disabled" || (mode == "preferred" && @is_local)

      has_authority = options[:sslca] || options[:sslcapath]
      # Anyone can get a certificate from one of the system's roots, so with those the name is always checked.
      verify = mode == "verify_identity" || (mode == "verify_ca" && !has_authority) ? :name : has_authority ? :issuer : :none
      Link.tls_client(@host, verify, ca_file: options[:sslca], ca_path: options[:sslcapath], identity: options.values_at(:sslcert, :sslkey),
                                     revocations: options.values_at(:sslcrl, :sslcrlpath).compact, ciphers: options[:sslcipher])
    end

    def log_in(options, deadline)
      user, password, database = options.values_at(:username, :password, :database).map { it && Primitive.database_text(it.to_s) }
      flags, mode = options.values_at(:flags, :ssl_mode)
      attributes = { "program_name" => $PROGRAM_NAME, **options.fetch(:connect_attrs, {}).transform_keys(&:to_s) }
      raise ArgumentError, "string contains null byte" if "#{user}#{database}".include?("\0")

      @state = Primitive.mysql_session(user || ENV["USER"], password, database, flags, tls_client(options, mode),
                                       !%w[disabled preferred].include?(mode), options[:enable_cleartext_plugin],
                                       attributes.flatten.map { Primitive.database_text(it.to_s) })
      ending = @link.await(deadline) { Primitive.mysql_login(@link.wire, @state) } or raise Link::Broken, "timed out"
      @thread_id, version, event = ending
      # MariaDB puts this in front for the sake of old replicas.
      @server_version = version.delete_prefix("5.5.5-")
      @last_id = 0
      note(event)
    end
  end
  private_constant :Session
end
