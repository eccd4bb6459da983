module SQLite3
  class Database
    include Pragmas

    TRANSACTION_MODES = %w[deferred immediate exclusive].freeze
    private_constant :TRANSACTION_MODES

    Primitive.bind_to_heap(self, {})

    attr_accessor :results_as_hash
    attr_reader :collations

    def self.quote(text) = text.gsub("'", "''")

    def self.open(*arguments)
      database = new(*arguments)
      begin
        block_given? ? yield(database) : database
      ensure
        database.close if block_given?
      end
    end

    def initialize(path, options = {}, vfs = nil)
      path = String === path ? path : File.path(path)
      path = path.dup.force_encoding(Encoding::UTF_16LE) if options[:utf16] && path.encoding.ascii_compatible? && path.b.include?("\0")
      is_utf16 = options[:utf16] || [Encoding::UTF_16LE, Encoding::UTF_16BE].include?(path.encoding)
      @flags = flags_for(options)
      @results_as_hash = options[:results_as_hash]
      @transaction_mode = options[:default_transaction_mode] || :deferred
      @callbacks = Callbacks.new
      @collations = {}
      @handle = Primitive.sqlite_open(Primitive.database_text(path), @flags, vfs && Primitive.database_text(vfs), options[:strict])
      self.encoding = "utf-16" if is_utf16
      initialize_extensions(options[:extensions])
      begin
        yield self if block_given?
      ensure
        close if block_given?
      end
    end

    def close
      Primitive.sqlite_close(@handle) unless closed?
      self
    end

    def closed? = Primitive.left_behind?(@handle) || Primitive.sqlite_closed?(@handle)
    def readonly? = @flags.anybits?(Constants::Open::READONLY)
    def changes = Primitive.sqlite_changes(@handle)
    def total_changes = Primitive.sqlite_total_changes(@handle)
    def last_insert_row_id = Primitive.sqlite_last_row_id(@handle)
    def transaction_active? = Primitive.sqlite_in_transaction?(@handle)
    def errcode = Primitive.sqlite_last_error(@handle)[0]
    def errmsg = Primitive.sqlite_last_error(@handle)[1]
    def encoding = Encoding.find(super)
    def filename(name = "main") = Primitive.sqlite_file_name(@handle, Primitive.database_text(name))
    def complete?(sql) = Primitive.sqlite_complete?(Primitive.sqlite_checked_script(Primitive.database_text(sql)))
    def inspect = "#<#{self.class}#{" (closed)" if closed?}>"

    # It also ends the statements that stand between two rows.
    def interrupt
      raise SQLite3::Exception, "cannot use a closed database#{Primitive.heap_note(@handle)}" if closed?

      Primitive.sqlite_interrupt(@handle)
      self
    end

    def extended_result_codes=(is_on)
      Primitive.sqlite_extended_codes(@handle, is_on)
    end

    def statement_timeout=(milliseconds)
      Primitive.sqlite_statement_timeout(@handle, Primitive.to_c_int(milliseconds))
    end

    def busy_timeout(milliseconds) = tap { Primitive.sqlite_when_busy(@handle, Primitive.to_c_int(milliseconds), nil) }
    alias busy_timeout= busy_timeout
    alias busy_handler_timeout= busy_timeout

    def enable_load_extension(is_on) = tap { Primitive.sqlite_allow_extensions(@handle, is_on && is_on != 0) }

    def load_extension(extension)
      unless String === extension || extension.respond_to?(:to_path)
        raise TypeError, "extension_specifier #{extension.inspect} is not a String or a valid extension specifier object"
      end

      tap { load_extension_internal(File.path(extension)) }
    end

    # Loading is allowed only meanwhile, or SQL could load any library.
    def initialize_extensions(extensions)
      raise TypeError, "extensions must be an Array" unless extensions.nil? || Array === extensions
      return if extensions.nil? || extensions.empty?

      begin
        enable_load_extension(true)
        extensions.each { load_extension(it) }
      ensure
        enable_load_extension(false)
      end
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

    def execute(sql, values = [], &block)
      prepare(sql) do |statement|
        statement.bind_params(values)
        rows = build_result_set(statement)
        block ? rows.each(&block) : rows.to_a.freeze
      end
    end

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

    def load_extension_internal(path) = Primitive.sqlite_load_extension(@handle, @callbacks, path)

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

    def lend(closable)
      block_given? ? yield(closable) : closable
    ensure
      closable.close if block_given? && !closable.closed?
    end

    def each_statement(sql)
      source = Primitive.database_text(sql).dup
      script = Primitive.sqlite_checked_script(source)
      start = 0
      while start < source.bytesize
        statement = Statement.allocate.__send__(:prepare, self, source, script, start)
        lend(statement) { yield statement unless statement.closed? }
        start = Primitive.ivar(statement, :end)
      end
    end

    # An interruption may come just after BEGIN has taken effect.
    def within_transaction(mode)
      is_own = !transaction_active?
      Primitive.database_transaction(->(should_commit) { end_transaction(should_commit) if is_own }) do
        execute("BEGIN #{mode}")
        yield self
      end
    end

    def end_transaction(should_commit)
      commit if should_commit
    ensure
      Primitive.without_guards { rollback if !closed? && transaction_active? }
    end
  end
end
