module Mysql2
  class Result
    include Enumerable

    # What each of the protocol's column types becomes. The others are text or bytes.
    KINDS = {
      0 => :decimal, 1 => :integer, 2 => :integer, 3 => :integer, 4 => :float, 5 => :float, 7 => :datetime, 8 => :integer,
      9 => :integer, 10 => :date, 11 => :time, 12 => :datetime, 13 => :integer, 14 => :date, 16 => :bit, 246 => :decimal
    }.freeze
    TINY = 1
    JSON = 245
    BINARY_CHARACTER_SET = 63
    private_constant :KINDS, :TINY, :JSON, :BINARY_CHARACTER_SET

    def self.new(*) = raise(TypeError, "allocator undefined for #{self}")
    def self.allocate = new
    def self.of(*parts, is_streamed:) = Primitive.allocate(self).tap { it.__send__(:initialize, *parts, is_streamed:) }

    # A column is `[name, type, flags, character_set, length, decimals]`. If it is streamed, the rows are still to come.
    def initialize(columns, rows, options, session, is_streamed:)
      @columns = columns
      @rows = rows
      @options = options
      @session = session if is_streamed
      @charset = session.charset
      @status = session.status
      @size = rows.size
      @built = []
    end

    def fields = names(@options)
    def server_flags = { no_good_index_used: 0x10, no_index_used: 0x20, query_was_slow: 0x800 }.transform_values { @status.anybits?(it) }

    def field_types
      @columns.map do |_, type, flags, character_set, length, decimals|
        @charset.text(FieldTypes.describe(type, flags, length, decimals, (@charset.width unless character_set == BINARY_CHARACTER_SET)))
      end
    end

    def size = @size
    def unread? = @options[:stream] && !@is_spent && !@rows.empty?
    def count(*item, &) = item.empty? && !block_given? ? @size : super

    def each(options = nil, &block)
      return @cached.each(&block).then { @cached } if @cached && block

      raise LocalJumpError, "no block given" if @options[:is_prepared] && !block

      options = options ? @options.merge(options) : @options
      return @cached || [].tap { |all| each(options) { all << it } } unless block

      build = row_builder(options)
      return stream { yield build.call(it) } if @options[:stream]

      # A loop that is left early keeps what it has built, unless the next one asks for another form.
      @built = [] unless options[:cache_rows] && options == @built_with
      @built_with = options
      built = Array.new(@rows.size) { (@built[it] ||= build.call(@rows[it])).tap(&block) }
      @cached = built if options[:cache_rows]
      built
    end

    def free
      stream { nil } if @session || unread?
      nil
    end

    private

    def names(options) = @columns.map { |name,| @charset.text(name).then { options[:symbolize_keys] ? it.to_sym : -it } }

    def stream
      if @is_spent
        raise Error, "You have already fetched all the rows for this query and streaming is true. (to reiterate you must requery)."
      end

      until @rows.empty? && !@session
        next read_rows if @rows.empty?

        @size += 1
        yield @rows.shift
      end
      @is_spent = true
      nil
    end

    # The session's next rows are another result's once this one has ended, failed or been abandoned.
    def read_rows
      session = @session
      has_more = session.use { session.streaming?(self) ? session.stream_into(@rows) : raise(Error, "the result was abandoned") }
    ensure
      @session = nil unless has_more
    end

    def row_builder(options)
      readings = @columns.map { |name, type, _, character_set, length, decimals| reading(name, kind(type, character_set, length, decimals, options), options) }
      decoder = Rutile::RowDecoder.new(readings)
      keys = names(options) unless options[:as] == :array
      ->(row) { keys ? Primitive.database_hash(keys, decoder.values(row)) : decoder.values(row) }
    end

    def kind(type, character_set, length, decimals, options)
      kind = KINDS[type]
      return character_set == BINARY_CHARACTER_SET && type != JSON ? :bytes : :text unless kind
      return kind == :bit ? :bytes : :text unless options[:cast]
      return kind == :bit ? :bit_flag : :flag if options[:cast_booleans] && length == 1 && (type == TINY || kind == :bit)

      kind == :bit ? :bytes : kind == :decimal && decimals == 0 ? :whole_decimal : kind
    end

    # `[cast, finish]`, as a RowDecoder takes it.
    def reading(name, kind, options)
      case kind
      when :bytes, :integer, :float then [kind]
      when :text then [:text, (->(text, _) { @charset.text(text) } unless @charset.plain?)]
      when :whole_decimal then [:text, ->(text, _) { text.to_i }]
      when :decimal then [:text, ->(text, _) { BigDecimal(text) }]
      when :flag then [:integer, ->(number, _) { number != 0 }]
      when :bit_flag then [:bytes, ->(bytes, _) { bytes.getbyte(0) == 1 }]
      when :time then [:text, ->(text, _) { in_zone(clock(options).call(2000, 1, 1) + duration(text), options) }]
      when :date then [:text, ->(text, _) { calendar_value(name, text, kind, options) }]
      else [:text, ->(text, _) { usual_time(text, options) || calendar_value(name, text, kind, options) }]
      end
    end

    def usual_time(text, options) = Primitive.database_time(text, options[:database_timezone] == :utc ? :utc : :local)&.then { in_zone(it, options) }
    def clock(options) = Time.method(options[:database_timezone] == :utc ? :utc : :local)

    def in_zone(time, options)
      case options[:application_timezone]
      when :utc then time.utc
      when :local then time.localtime
      else time
      end
    end

    def duration(text)
      seconds = text.delete_prefix("-").split(":").inject(0) { |total, part| (total * 60) + part.to_r }
      text.start_with?("-") ? -seconds : seconds
    end

    def calendar_value(name, text, kind, options)
      *whole, second = text.split(/[- :]/).values_at(0..5)
      year, month, day, hour, minute = whole.map(&:to_i)
      return if year + month + day == 0
      unless Date.valid_date?(year, month, day, kind == :date ? Date::ITALY : Date::GREGORIAN)
        raise Error, "Invalid date in field '#{name}': #{text}"
      end

      kind == :date ? Date.new(year, month, day) : in_zone(clock(options).call(year, month, day, hour, minute, second.to_r), options)
    end
  end
end
