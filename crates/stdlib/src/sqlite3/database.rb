module SQLite3
  class Database
    include Pragmas

    TRANSACTION_MODES = %w[deferred immediate exclusive].freeze
    private_constant :TRANSACTION_MODES

    attr_accessor :results_as_hash

    def self.quote(text) = text.gsub("'", "''")

    def self.open(*arguments)
      database = new(*arguments)
      begin
        block_given? ? yield(database) : database
      ensure
        database.close if block_given?
      end
    end

    def initialize(path, options = {})
      raise NotImplementedError, "SQLite extensions do not load" unless Array(options[:extensions]).empty?

      @flags = flags_for(options)
      @results_as_hash = options[:results_as_hash]
      @transaction_mode = options[:default_transaction_mode] || :deferred
      @connection = Connection.new(File.path(path), @flags, options[:strict])
      begin
        yield self if block_given?
      ensure
        close if block_given?
      end
    end

    def close = @connection.close.then { self }
    def closed? = @connection.closed?
    def readonly? = @flags.anybits?(Constants::Open::READONLY)
    def interrupt = @connection.interrupt.then { self }
    def changes = @connection.status[0]
    def total_changes = @connection.status[1]
    def last_insert_row_id = @connection.status[2]
    def transaction_active? = @connection.status[3] == 1
    def errcode = @connection.last_error&.code || 0
    def errmsg = @connection.last_error&.to_s || "not an error"
    def encoding = Encoding.find(get_first_value("PRAGMA encoding"))
    def filename(name = "main") = get_first_value("SELECT file FROM pragma_database_list WHERE name = ?", name)
    def complete?(sql) = Primitive.sqlite_complete?(Connection.script(sql).last)
    def inspect = "#<#{self.class}#{" (closed)" if closed?}>"

    def extended_result_codes=(is_on)
      @connection.extended_codes = is_on
    end

    def trace(tracer = nil, &block)
      @connection.tracer = tracer || block
      self
    end

    def busy_timeout(milliseconds) = when_busy(Primitive.to_c_int(milliseconds), nil)
    alias busy_timeout= busy_timeout
    alias busy_handler_timeout= busy_timeout

    # The handler gets the number of tries so far, and gives false to give up.
    def busy_handler(handler = nil, &block)
      handler ||= block
      when_busy(0, handler && @connection.add_callback { |tries| handler.call(tries) == false ? 0 : 1 })
    end

    def prepare(sql, &) = lend(Statement.new(self, sql), &)
    def build_result_set(statement) = (@results_as_hash ? HashResultSet : ResultSet).new(self, statement)

    def query(sql, values = [], &)
      statement = prepare(sql)
      results = statement.execute(values)
      lend(results, &)
    ensure
      statement.close if statement && !results && !statement.closed?
    end

    def execute(sql, values = [], &block) = query(sql, values) { |rows| block ? rows.each(&block) : rows.to_a }
    def get_first_row(sql, *values) = query(sql, values, &:next)
    def get_first_value(sql, *values) = prepare(sql) { |statement| statement.tap { statement.bind_params(values) }.step&.first }

    # As `execute`, with the column names as a first row.
    def execute2(sql, *values, &block)
      query(sql, values) do |rows|
        all = [rows.columns].chain(rows)
        block ? all.each(&block) : all.to_a
      end
    end

    # Each statement that has as many parameters as there are values is given them.
    def execute_batch(sql, values = [])
      first_row = nil
      each_statement(sql) do |statement|
        statement.bind_params(values) if statement.bind_parameter_count == values.size
        first_row = statement.step
      end
      first_row
    end

    # The rows of all the statements, with every value as text.
    def execute_batch2(sql, &block)
      rows = []
      each_statement(sql) do |statement|
        statement.each do |row|
          texts = row.map { |value| value&.to_s }
          rows << (@results_as_hash ? statement.columns.zip(texts).to_h : texts)
        end
      end
      block ? rows.map(&block) : rows
    end

    def commit = execute("COMMIT") && true
    def rollback = execute("ROLLBACK") && true

    def transaction(mode = nil, &block)
      mode = (mode || @transaction_mode).to_s.downcase
      raise ArgumentError, "unknown transaction mode: #{mode}" unless TRANSACTION_MODES.include?(mode)

      block ? within_transaction(mode, &block) : execute("BEGIN #{mode}") && true
    end

    private

    def flags_for(options)
      given = %i[flags readonly readwrite].select { |name| options[name] }
      raise "conflicting options: #{given.join(" and ")}" if given.size > 1

      case given.first
      when :flags then Primitive.to_c_int(options[:flags])
      when :readonly then Constants::Open::READONLY
      when :readwrite then Constants::Open::READWRITE
      else Constants::Open::READWRITE | Constants::Open::CREATE
      end
    end

    def when_busy(milliseconds, callback)
      @connection.perform { Primitive.sqlite_when_busy(@connection.handle, milliseconds, callback) }
      self
    end

    def lend(closable)
      block_given? ? yield(closable) : closable
    ensure
      closable.close if block_given? && !closable.closed?
    end

    def each_statement(sql)
      source, script = Connection.script(sql)
      start = 0
      while start < source.bytesize
        statement = Statement.allocate.__send__(:prepare, self, source, script, start)
        lend(statement) { yield statement unless statement.closed? }
        start = Primitive.ivar(statement, :end)
      end
    end

    # `break`, `return` and `throw` commit, as they do in the gem. Any exception, or `kill`, rolls back.
    def within_transaction(mode)
      is_own = !transaction_active?
      execute("BEGIN #{mode}")
      should_commit = true
      yield self
    rescue ::Exception # rubocop:disable Lint/RescueException
      should_commit = false
      raise
    ensure
      end_transaction(should_commit && Thread.current.status != "aborting") if is_own
    end

    def end_transaction(should_commit)
      commit if should_commit
    ensure
      Primitive.without_guards { rollback if !closed? && transaction_active? }
    end
  end
end
