module SQLite3
  # The native side of a Database. It runs one operation at a time on another OS thread, and the callbacks that the
  # operation asks for on the caller's.
  class Connection
    INTEGERS = (-(1 << 63)...(1 << 63))

    attr_reader :handle, :last_error, :interruptions
    attr_writer :extended_codes
    attr_accessor :tracer

    # What SQLite can store for a value.
    def self.storable(value)
      case value
      when nil, Float then value
      when Integer then INTEGERS.cover?(value) ? value : value.to_f
      when String then Blob === value || value.encoding == Encoding::BINARY ? value.b : value.encode(Encoding::UTF_8)
      else yield
      end
    end

    # The SQL as UTF-8, and a native copy.
    def self.script(sql)
      sql = Primitive.to_str(sql)
      sql = sql.encoding == Encoding::BINARY ? String.new(sql, encoding: Encoding::UTF_8) : sql.encode(Encoding::UTF_8)
      script = Primitive.sqlite_script(sql)
      raise Primitive.sqlite_error(Constants::ErrorCode::ERROR, "SQL may not contain a NUL byte") unless script

      [sql, script]
    end

    def initialize(path, flags, is_strict)
      @handle = Primitive.sqlite_database
      # Not a Mutex, which a trap handler could not take.
      @turn = Thread::Queue.new << true
      @callbacks = []
      @interruptions = 0
      perform { Primitive.sqlite_open(@handle, path, flags, is_strict) }
    end

    def closed? = @is_closed || Primitive.sqlite_inherited?(@handle)
    def has_callbacks? = !@callbacks.empty?
    def add_callback(&callback) = @callbacks.push(callback).size - 1
    def status = perform { Primitive.sqlite_status(@handle) }

    def check_open
      raise SQLite3::Exception, "cannot use a closed database" if closed?
    end

    # It also ends the statements that stand between two rows, which see the count change.
    def interrupt
      check_open
      @interruptions += 1
      Primitive.sqlite_interrupt(@handle)
    end

    def close
      return if closed?

      perform { Primitive.sqlite_close(@handle) }
      @is_closed = true
    end

    # The block starts the operation. Leaving early, by whatever means, interrupts it.
    def perform(sql = nil)
      take_turn
      begin
        kind, details = yield
        kind, details = Primitive.sqlite_answer(@handle, @callbacks[kind].call(*details)) while Integer === kind
      ensure
        Primitive.sqlite_leave(@handle)
        @user = nil
        @turn << true
      end
      raise error(*details, sql) if kind == :failed

      @last_error = nil
      details
    end

    def error(code, message, offset, sql = nil)
      @last_error = Primitive.sqlite_error(@extended_codes ? code : code & 0xff, message, sql&.call, offset)
    end

    private

    def take_turn
      check_open
      if Primitive.identical?(@user, Fiber.current)
        raise Primitive.sqlite_error(Constants::ErrorCode::MISUSE, "cannot use a database from inside its own query")
      end

      @turn.pop
      @user = Fiber.current
    end
  end
  private_constant :Connection
end
