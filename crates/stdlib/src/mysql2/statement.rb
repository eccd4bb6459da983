module Mysql2
  class Statement
    FORCED = { cast: true, is_prepared: true }.freeze
    private_constant :FORCED

    Primitive.bind_to_heap(self, {})

    # It holds the statement's id and not the statement, which could then never be collected.
    def self.finalizer(session, id) = proc { session.forget_statement(id) }

    attr_reader :param_count, :affected_rows, :last_id

    def initialize(client, session, id, param_count, columns)
      @client = client
      @session = session
      @id = id
      @param_count = param_count
      @columns = columns
      @last_id = 0
      ObjectSpace.define_finalizer(self, Statement.finalizer(session, id))
    end

    def field_count = @columns.size
    def fields = (@columns.map { @session.charset.text(it[0]) } unless @columns.empty?)
    def closed? = @id.nil?

    def execute(*values, **options)
      raise Error, "Invalid statement handle" if closed?
      unless values.size == @param_count
        raise Error, "Bind parameter count (#{@param_count}) doesn't match number of arguments (#{values.size})"
      end

      options = @client.query_options.merge(options, FORCED)
      warn ":cache_rows is forced for prepared statements (if not streaming)" unless options[:cache_rows] || options[:stream]
      options[:cache_rows] = true unless options[:stream]
      parameters = Array.new(values.size) { parameter(values[it], it) }
      @session.use do
        @session.execute(@id, parameters)
        @session.result(options).tap do
          @affected_rows = @session.affected_rows
          @last_id = @session.last_id
        end
      end
    end

    def close
      return if closed?

      ObjectSpace.undefine_finalizer(self)
      @session.forget_statement(@id)
      @id = nil
    end

    private

    # As in the gem, a time goes as its wall clock, whatever `database_timezone` says.
    def parameter(value, index)
      case value
      when nil, Float then value
      when true, false then value ? 1 : 0
      when Integer then value.bit_length < (value < 0 ? 64 : 65) ? value : [value.to_s]
      when String then Primitive.database_text(value)
      when BigDecimal then value.finite? ? [value.to_s("F")] : raise(RangeError, "can't bind parameter #{index + 1}: #{value}")
      when Time then time_parts(value, value.subsec)
      when DateTime then time_parts(value, value.sec_fraction)
      when Date then time_parts(value.to_datetime, 0).first(3)
      else raise TypeError, "can't bind parameter #{index + 1}: no conversion for #{Primitive.class_name(value)}"
      end
    end

    def time_parts(time, fraction)
      raise RangeError, "year #{time.year} is out of MySQL's range" unless time.year.between?(0, 9999)

      [time.year, time.month, time.day, time.hour, time.min, time.sec, (fraction * 1_000_000).floor]
    end
  end
end
