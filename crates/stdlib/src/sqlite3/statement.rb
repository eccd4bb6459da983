module SQLite3
  # A prepared statement. Bindings are kept here until it runs, and rows are fetched in growing batches.
  class Statement
    include Enumerable

    LARGEST_BATCH = 1024
    INTERRUPTED = [Constants::ErrorCode::INTERRUPT, "interrupted".freeze, -1].freeze
    private_constant :LARGEST_BATCH, :INTERRUPTED

    def initialize(database, sql)
      raise ArgumentError, "prepare called on a closed database" if database.closed?

      prepare(database, *Connection.script(sql), 0)
    end

    def remainder = @source.byteslice(@end..)
    def sql = opened { @sql }
    def columns = opened { @columns }
    def types = opened { @declared_types.map { |type| type&.downcase } }
    def column_count = columns.size
    def column_name(index) = (columns[index] if index >= 0)
    def column_decltype(index) = opened { @declared_types[index] if index >= 0 }
    def bind_parameter_count = opened { @bindings.size }
    def named_params = opened { @parameters.filter_map { |name| name[1..] if name && !name.start_with?("?") } }
    def closed? = @handle.nil?
    def done? = @is_done
    def active? = !@is_done

    def expanded_sql
      opened { @connection.perform { Primitive.sqlite_expanded_sql(@connection.handle, @handle, @bindings) } }
    end

    def must_be_open!
      raise SQLite3::Exception, "cannot use a closed statement" unless @handle
    end

    def close
      must_be_open!
      Primitive.sqlite_finalize(@handle)
      @handle = nil
      self
    end

    def bind_param(key, value)
      must_be_open!
      position = position_of(key)
      raise @connection.error(Constants::ErrorCode::RANGE, "column index out of range", -1) unless position.between?(1, @bindings.size)

      @bindings[position - 1] = Connection.storable(value) { raise "can't prepare #{Primitive.class_name(value)}" }
      self
    end

    def bind_params(*values)
      position = 0
      values.flatten.each do |value|
        Hash === value ? value.each { |key, named| bind_param(key, named) } : bind_param(position += 1, value)
      end
    end

    def clear_bindings! = opened { @bindings.fill(nil) && self }

    def reset!
      must_be_open!
      Primitive.sqlite_reset(@handle) if @batch_size
      rewind
      self
    end

    def execute(*values)
      reset!
      bind_params(*values)
      results = @database.build_result_set(self)
      step if @columns.empty?
      yield results if block_given?
      results
    end

    def execute!(*values, &block)
      execute(*values)
      block ? each(&block) : to_a
    end

    def step
      must_be_open!
      notice_interruption if @batch_size && !@is_done && @interruptions != @connection.interruptions
      fetch while @rows.empty? && !@ending
      return transcoded(@rows.shift) unless @rows.empty?

      if Array === (failure = @ending)
        rewind
        raise @connection.error(*failure)
      end
      @is_done = true
      nil
    end

    def each
      return to_enum unless block_given?

      while (row = step)
        yield row
      end
      self
    end

    private

    def prepare(database, source, script, start)
      @database = database
      @connection = Primitive.ivar(database, :connection)
      @source = source
      handle = Primitive.sqlite_statement(@connection.handle)
      @end, @sql, @parameters, columns = @connection.perform(-> { source.byteslice(start..) }) do
        Primitive.sqlite_prepare(@connection.handle, handle, script, start)
      end
      rewind
      return self unless @sql

      @handle = handle
      @bindings = Array.new(@parameters.size)
      describe(columns)
      self
    end

    def describe((names, declared_types))
      @columns = names.each(&:freeze)
      @declared_types = declared_types
    end

    def opened
      must_be_open!
      yield
    end

    def position_of(key)
      return Primitive.to_long(key) unless Symbol === key || String === key

      @positions ||= @parameters.each.with_index(1).to_h
      name = key.to_s.encode(Encoding::UTF_8)
      @positions.values_at(":#{name}", name, "@#{name}", "$#{name}").compact.first or
        raise SQLite3::Exception, "no such bind parameter"
    end

    def rewind
      @rows = []
      @batch_size = @ending = nil
      @is_done = false
    end

    def transcoded(row)
      encoding = Encoding.default_internal or return row

      row.map! { |value| String === value && value.encoding == Encoding::UTF_8 ? value.encode(encoding) : value }
    rescue EncodingError
      row
    end

    def notice_interruption
      reset!
      @ending = INTERRUPTED
    end

    def fetch
      bindings = @bindings unless @batch_size
      @connection.tracer&.call(expanded_sql) if bindings
      # A program's functions must not run for rows that it never asks for.
      @batch_size = @batch_size && !@connection.has_callbacks? ? (@batch_size * 4).clamp(..LARGEST_BATCH) : 1
      # This stands if the wait is interrupted. The rows that were on their way are lost then, and must not be skipped.
      @ending = INTERRUPTED
      @rows, @ending, columns = @connection.perform do
        Primitive.sqlite_fetch(@connection.handle, @handle, bindings, @batch_size)
      end
      @interruptions = @connection.interruptions
      describe(columns) if columns
    ensure
      Primitive.sqlite_reset(@handle) if @handle && INTERRUPTED.equal?(@ending)
    end
  end
end
