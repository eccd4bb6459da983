module Mysql2
  # Turns the text of one column's cells into the values that Rust does not make.
  class Cast
    def initialize(name, kind, charset, options)
      @name = name
      @kind = kind
      @charset = charset
      @database_zone = options[:database_timezone] == :utc ? :utc : :local
      @application_zone = options[:application_timezone]
    end

    def call(text, _row)
      case @kind
      when :text then @charset.text(text)
      when :whole_decimal then text.to_i
      when :decimal then BigDecimal(text)
      when :flag then text.to_i != 0
      when :bit_flag then text.getbyte(0) == 1
      when :time then in_zone(Time.public_send(@database_zone, 2000, 1, 1) + duration(text))
      when :date then calendar_value(text)
      else Primitive.database_time(text, @database_zone)&.then { in_zone(it) } || calendar_value(text)
      end
    end

    private

    def in_zone(time)
      case @application_zone
      when :utc then time.utc
      when :local then time.localtime
      else time
      end
    end

    def duration(text)
      seconds = text.delete_prefix("-").split(":").inject(0) { |total, part| (total * 60) + part.to_r }
      text.start_with?("-") ? -seconds : seconds
    end

    def calendar_value(text)
      *whole, second = text.split(/[- :]/).values_at(0..5)
      year, month, day, hour, minute = whole.map(&:to_i)
      return if year + month + day == 0
      unless Date.valid_date?(year, month, day, @kind == :date ? Date::ITALY : Date::GREGORIAN)
        raise Error, "Invalid date in field '#{@name}': #{text}"
      end

      @kind == :date ? Date.new(year, month, day) : in_zone(Time.public_send(@database_zone, year, month, day, hour, minute, second.to_r))
    end
  end
  private_constant :Cast
end
