class DateTime < Date
  class << self
    undef_method :today

    def civil(*fields) = Primitive.allocate(self).tap { |date| date.__send__(:place_civil, fields) }
    def jd(*fields) = Primitive.date_time_place(Primitive.allocate(self), fields, { jd: 0 }) { |jd, _| jd }

    def ordinal(*fields)
      Primitive.date_time_place(Primitive.allocate(self), fields, { year: -4712, yday: 1 }) do |*day|
        Primitive.date_from_ordinal(*day)
      end
    end

    def commercial(*fields)
      Primitive.date_time_place(Primitive.allocate(self), fields, { year: -4712, cweek: 1, cwday: 1 }) do |*day|
        Primitive.date_from_commercial(*day)
      end
    end

    def now(start = Date::ITALY) = Primitive.date_from_time(self, Time.now, start)
  end

  def initialize(*fields) = place_civil(fields)

  public :hour, :min, :minute, :sec, :second

  def sec_fraction = Rational(@nanoseconds % 1_000_000_000, 1_000_000_000)
  alias second_fraction sec_fraction
  def offset = Rational(@offset, 86_400)
  def zone = Primitive.date_zone_text(@offset)

  def new_offset(offset = 0)
    offset = Primitive.date_offset(offset)
    Primitive.date_make(self.class, @jd, @nanoseconds + ((offset - @offset) * 1_000_000_000), offset, @start)
  end

  def to_date = Primitive.date_make(Date, @jd, 0, 0, @start)
  def to_datetime = self
  def to_time = Time.new(*Primitive.date_civil(@jd, GREGORIAN), hour, min, @nanoseconds % 1_000_000_000 == 0 ? sec : sec + sec_fraction, @offset)

  private

  def field_names = %i[year month day yday wday hour min sec sec_fraction zone]

  def place_civil(fields)
    year, month, day, hour, minute, second, offset = fields
    is_whole = Integer === year && Integer === month && Integer === day && Integer === hour && Integer === minute && Integer === second
    if is_whole && fields.size <= 7
      jd = Primitive.date_from_civil(year, month, day, ITALY)
      return Primitive.date_place(self, jd, Primitive.date_clock(hour, minute, second), Primitive.date_offset(offset || 0), ITALY)
    end

    Primitive.date_time_place(self, fields, { year: -4712, month: 1, day: 1 }) { |*civil| Primitive.date_from_civil(*civil) }
  end
end

class Time
  def to_time = self
  def to_date = Primitive.date_make(Date, Primitive.date_from_civil(year, mon, mday, Date::GREGORIAN), 0, 0, Date::ITALY)
  def to_datetime = Primitive.date_from_time(DateTime, self, Date::ITALY)
end

class << Primitive
  def date_from_time(klass, time, start)
    nanoseconds = date_clock(time.hour, time.min, [time.sec, 59].min) + (time_ticks(time) % 1_000_000_000)
    jd = date_from_civil(time.year, time.mon, time.mday, Date::GREGORIAN)
    date_make(klass, jd, nanoseconds, time.utc_offset, date_start(start))
  end

  # Nanoseconds since midnight. Negative numbers count from the end.
  def date_clock(hour, minute, second)
    hour += 24 if hour < 0
    minute += 60 if minute < 0
    second += 60 if second < 0
    seconds = (hour * 3600) + (minute * 60) + second
    date_invalid unless hour >= 0 && minute >= 0 && minute < 60 && second >= 0 && second < 60 && seconds <= 86_400
    seconds * 1_000_000_000
  end

  # Seconds, from a zone's name or a fraction of a day.
  def date_offset(offset)
    return 0 if 0.equal?(offset)

    seconds = String === offset ? date_zone_offset(offset) : Numeric === offset && offset.finite? && offset * 86_400
    return seconds.round if seconds && seconds.abs <= 86_400

    Primitive.warn_verbose("invalid offset is ignored")
    0
  end

  # `given` has the fields named in `day_defaults`, then hour, minute, second, offset and start.
  def date_time_place(date, given, day_defaults)
    defaults = day_defaults.merge(hour: 0, minute: 0, second: 0)
    count = defaults.size
    raise ArgumentError, "wrong number of arguments (given #{given.size}, expected 0..#{count + 2})" if given.size > count + 2

    rest = 0
    fields = defaults.each_with_index.map do |(name, default), index|
      value = given.fetch(index, default)
      next date_integer(value, name) if index < count - 4

      whole, part = date_split(value, name, [86_400, 3600, 60, 1][index - count])
      raise Date::Error, "invalid fraction" if part != 0 && index < [given.size, count].min - 1

      rest += part
      whole
    end
    start = date_start(given.fetch(count + 1, Date::ITALY))
    clock = date_clock(*fields.pop(3))
    date_place(date, yield(*fields, start), clock + rest, date_offset(given.fetch(count, 0)), start)
  end
end
