class Date
  include Comparable

  class Error < ArgumentError; end

  VERSION = "3.5.1".freeze
  ITALY = 2_299_161
  ENGLAND = 2_361_222
  JULIAN = Float::INFINITY
  GREGORIAN = -Float::INFINITY

  names = ->(list) { list.map { |name| name&.encode(Encoding::US_ASCII).freeze }.freeze }
  MONTHNAMES = names[[nil] + %w[January February March April May June July August September October November December]]
  DAYNAMES = names[%w[Sunday Monday Tuesday Wednesday Thursday Friday Saturday]]
  ABBR_MONTHNAMES = names[MONTHNAMES.map { |name| name&.slice(0, 3) }]
  ABBR_DAYNAMES = names[DAYNAMES.map { |name| name[0, 3] }]

  NANOSECONDS_PER_DAY = 86_400_000_000_000
  UNIX_EPOCH = 2_440_588
  private_constant :NANOSECONDS_PER_DAY, :UNIX_EPOCH

  class << self
    def civil(year = -4712, month = 1, day = 1, start = ITALY)
      day, rest = Primitive.date_split(day, "day")
      date = Date.new(year, month, day, start)
      Primitive.date_make(self, date.jd, rest, 0, date.start)
    end

    def jd(number = 0, start = ITALY)
      Primitive.date_make(self, *Primitive.date_split(number, "jd"), 0, Primitive.date_start(start))
    end

    def ordinal(year = -4712, day = 1, start = ITALY)
      start = Primitive.date_start(start)
      day, rest = Primitive.date_split(day, "yday")
      Primitive.date_make(self, Primitive.date_from_ordinal(Primitive.date_integer(year, "year"), day, start), rest, 0, start)
    end

    def commercial(year = -4712, week = 1, day = 1, start = ITALY)
      start = Primitive.date_start(start)
      day, rest = Primitive.date_split(day, "cwday")
      week = Primitive.date_integer(week, "cweek")
      jd = Primitive.date_from_commercial(Primitive.date_integer(year, "year"), week, day, start)
      Primitive.date_make(self, jd, rest, 0, start)
    end

    def today(start = ITALY) = Primitive.date_make(self, Time.now.to_date.jd, 0, 0, Primitive.date_start(start))
    def valid_jd?(number, _start = ITALY) = number.respond_to?(:to_int)

    def valid_civil?(year, month, day, start = ITALY)
      return exists?(:date_from_civil, [year, month, day], start) unless Integer === year && Integer === month && Integer === day

      !Primitive.date_from_civil(year, month, day, Primitive.date_start(start)).nil?
    end
    alias valid_date? valid_civil?
    def valid_ordinal?(year, day, start = ITALY) = exists?(:date_from_ordinal, [year, day], start)
    def valid_commercial?(year, week, day, start = ITALY) = exists?(:date_from_commercial, [year, week, day], start)
    def julian_leap?(year) = Primitive.date_integer(year, "year") % 4 == 0
    def gregorian_leap?(year) = julian_leap?(year) && (year % 100 != 0 || year % 400 == 0)
    alias leap? gregorian_leap?
    def _load(bytes) = allocate.marshal_load(Marshal.load(bytes))
    def allocate = Primitive.date_make(self, 0, 0, 0, ITALY.to_f)

    private

    def exists?(conversion, fields, start)
      fields.all? { |field| field.respond_to?(:to_int) } &&
        !Primitive.__send__(conversion, *fields.map(&:to_int), Primitive.date_start(start)).nil?
    end
  end

  attr_reader :jd, :start

  def wday = (@jd + 1) % 7
  def cwday = (@jd % 7) + 1
  def mjd = @jd - 2_400_001
  def ld = @jd - 2_299_160
  def ajd = Rational(instant, NANOSECONDS_PER_DAY) + UNIX_EPOCH - Rational(1, 2)
  def amjd = Rational(instant, NANOSECONDS_PER_DAY) + (UNIX_EPOCH - 2_400_001)
  def day_fraction = @nanoseconds == 0 && !is_a?(DateTime) ? 0 : Rational(@nanoseconds, NANOSECONDS_PER_DAY)
  DAYNAMES.each_with_index { |name, number| define_method(:"#{name.downcase}?") { wday == number } }

  def julian? = @jd < @start
  def gregorian? = !julian?
  def leap? = gregorian? ? Date.leap?(year) : Primitive.date_civil(Primitive.date_from_civil(year, 3, 1, @start) - 1, @start)[2] == 29
  def new_start(start = ITALY) = Primitive.date_make(self.class, @jd, @nanoseconds, @offset, Primitive.date_start(start))
  def italy = new_start(ITALY)
  def england = new_start(ENGLAND)
  def julian = new_start(JULIAN)
  def gregorian = new_start(GREGORIAN)

  def <<(other) = Numeric === other ? self >> -other : raise(TypeError, "expected numeric")
  def next_day(count = 1) = self + count
  def prev_day(count = 1) = self - count
  def next_month(count = 1) = self >> count
  def prev_month(count = 1) = self << count
  def next_year(count = 1) = self >> (count * 12)
  def prev_year(count = 1) = self << (count * 12)
  def succ = self + 1
  alias next succ

  def step(limit, stride = 1)
    return enum_for(:step, limit, stride) unless block_given?

    direction = stride <=> 0
    raise ArgumentError, "#{stride.inspect} not comparable with 0" unless Integer === direction

    date = self
    while direction == 0 || Primitive.compare(date, limit) * direction <= 0
      yield date
      date += stride
      Primitive.interrupt_point
    end
    self
  end

  def upto(limit, &block) = block ? step(limit, 1, &block) : enum_for(:upto, limit)
  def downto(limit, &block) = block ? step(limit, -1, &block) : enum_for(:downto, limit)

  def ===(other)
    return @jd == (Date === other ? other.jd : other) if Date === other || Numeric === other

    other.coerce(self).reduce(:==) if other.respond_to?(:coerce)
  end

  def infinite? = false
  def to_date = self
  def to_datetime = Primitive.date_make(DateTime, @jd, 0, 0, @start)
  def to_time = Time.local(*Primitive.date_civil(@jd, GREGORIAN))

  def deconstruct_keys(keys)
    raise TypeError, "wrong argument type #{keys.class} (expected Array or nil)" unless keys.nil? || Array === keys

    ((keys || field_names) & field_names).to_h { |key| [key, __send__(key)] }
  end

  # CRuby counts days in periods, so that a day's number fits a C int.
  PERIOD = 213_447_717
  private_constant :PERIOD

  def marshal_dump
    days, seconds, nanoseconds = universal_fields
    [*days.divmod(PERIOD), seconds, nanoseconds, @offset, @start]
  end

  def marshal_load(fields)
    Primitive.check_frozen(self)
    raise TypeError, "expected array" unless Array === fields

    if fields.size == 3
      offset = (fields[1] * 86_400).round
      fields = [0, 0, 0, (fields[0] + Rational(1, 2)) * NANOSECONDS_PER_DAY, offset, fields[2]]
    end
    raise TypeError, "invalid size" unless fields.size == 6

    periods, days, seconds, nanoseconds, offset, start = fields
    Primitive.date_place(self, (periods * PERIOD) + days, ((seconds + offset) * 1_000_000_000) + nanoseconds, offset, start.to_f)
  end

  private

  # Nanoseconds since 1970, which for most dates is a small Integer.
  def instant = ((@jd - UNIX_EPOCH) * NANOSECONDS_PER_DAY) + @nanoseconds - (@offset * 1_000_000_000)

  def hour = @nanoseconds.div(3_600_000_000_000)
  def min = @nanoseconds.div(60_000_000_000) % 60
  alias minute min
  def sec = @nanoseconds.div(1_000_000_000) % 60
  alias second sec

  def field_names = %i[year month day yday wday]

  def universal_fields
    days, nanoseconds = instant.divmod(NANOSECONDS_PER_DAY)
    [days + UNIX_EPOCH, *nanoseconds.divmod(1_000_000_000)]
  end
end
