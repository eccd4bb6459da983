module SQLite3
  # A prepared statement.
  class Statement
    include Enumerable

    COUNTERS = { fullscan_steps: 1, sorts: 2, autoindexes: 3, vm_steps: 4, reprepares: 5, runs: 6, filter_misses: 7, filter_hits: 8 }.freeze
    MEMORY_USED = 99
    private_constant :COUNTERS, :MEMORY_USED

    def initialize(database, sql)
      raise ArgumentError, "prepare called on a closed database#{Primitive.heap_note(database)}" if database.closed?

      source = Primitive.database_text(sql)
      prepare(database, source.frozen? ? source : source.dup, Primitive.sqlite_checked_script(source), 0)
    end

    def remainder = @source.byteslice(@end..)
    def sql = Primitive.sqlite_sql(@handle).freeze
    def expanded_sql = Primitive.sqlite_expanded_sql(@handle).freeze
    def columns = (describe unless @columns && closed?).then { @columns }
    def types = describe.then { @types ||= Primitive.sqlite_column_types(@handle).map { it&.downcase } }
    def column_count = Primitive.sqlite_column_count(@handle)
    def column_name(index) = at(columns, index)
    def column_decltype(index) = at(Primitive.sqlite_column_types(@handle), index)
    def database_name(index) = at(Primitive.sqlite_column_databases(@handle), index)
    def bind_parameter_count = Primitive.sqlite_parameter_count(@handle)
    def named_params = Primitive.sqlite_parameter_names(@handle).filter_map { it[1..] if it && !it.start_with?("?") }.freeze
    def closed? = Primitive.left_behind?(@handle) || Primitive.sqlite_finalized?(@handle)
    def done? = Primitive.sqlite_done?(@handle)
    def active? = !done?
    def memused = Primitive.sqlite_counter(@handle, MEMORY_USED)

    def stat(key = nil)
      return COUNTERS.transform_values { Primitive.sqlite_counter(@handle, it) } unless key
      raise TypeError, "non-symbol given" unless Symbol === key

      Primitive.sqlite_counter(@handle, COUNTERS.fetch(key) { raise ArgumentError, "unknown key: #{key}" })
    end

    def must_be_open!
      raise SQLite3::Exception, "cannot use a closed statement#{Primitive.heap_note(@handle)}" if closed?
    end

    def close
      must_be_open!
      Primitive.sqlite_finalize(@handle)
      self
    end

    def bind_param(key, value)
      position = position_of(key)
      return self if Primitive.sqlite_bind(@handle, position, value)

      Primitive.sqlite_bind(@handle, position, Primitive.sqlite_storable(value) { raise "can't prepare #{Primitive.class_name(value)}" })
      self
    end

    def bind_params(*values)
      values = values[0] if values.size == 1 && Array === values[0]
      return values if values.empty? || Primitive.sqlite_bind_all(@handle, values)

      position = 0
      values.flatten.each do |value|
        Hash === value ? value.each { |key, named| bind_param(key, named) } : bind_param(position += 1, value)
      end
    end

    def clear_bindings!
      Primitive.sqlite_clear_bindings(@handle)
      done? ? reset! : self
    end

    def reset!
      Primitive.sqlite_reset(@handle)
      self
    end

    def execute(*values)
      reset!
      bind_params(*values)
      results = @database.build_result_set(self)
      step if column_count == 0
      yield results if block_given?
      results
    end

    def execute!(*values, &block)
      execute(*values)
      block ? each(&block) : to_a
    end

    def step = Primitive.sqlite_transcode(Primitive.sqlite_step(@handle, @callbacks))

    def each
      return to_enum unless block_given?

      while (row = step)
        yield row
        Primitive.interrupt_point
      end
      self
    end

    private

    def prepare(database, source, script, start)
      @database = database
      @callbacks = Primitive.ivar(database, :callbacks)
      @source = source
      @handle, @end = Primitive.sqlite_prepare(Primitive.ivar(database, :handle), @callbacks, script, start, source)
      self
    end

    # A change of schema makes SQLite compile the statement again, which may change its columns.
    def describe
      compilations = Primitive.sqlite_counter(@handle, COUNTERS[:reprepares])
      return if compilations == @compilations

      @columns = Primitive.sqlite_column_names(@handle).map!(&:-@)
      @types = nil
      @compilations = compilations
    end

    def at(facts, index) = Primitive.to_c_int(index).then { facts[it] if it >= 0 }

    def position_of(key)
      position = Symbol === key || String === key ? position_of_name(key.to_s.encode(Encoding::UTF_8)) : Primitive.to_long(key)
      position == 0 ? raise(SQLite3::Exception, "no such bind parameter") : position
    end

    def position_of_name(name)
      @positions ||= Primitive.sqlite_parameter_names(@handle).each.with_index(1).to_h
      @positions[":#{name}"] || @positions[name] || @positions["@#{name}"] || @positions["$#{name}"] || 0
    end
  end
end

class << Primitive
  def sqlite_checked_script(sql) = sqlite_script(sql) || sqlite_raise(SQLite3::Constants::ErrorCode::ERROR, "SQL may not contain a NUL byte")
end
