# The ways to make a Time.
class Time
  class << self
    def utc(*fields) = Primitive.time_from_fields(self, fields, :utc)
    alias gm utc
    def local(*fields) = Primitive.time_from_fields(self, fields, :local)
    alias mktime local
  end

  def initialize(year = (now = true), month = (only_year = true; nil), day = nil, hour = nil, minute = nil,
                 second = nil, zone = nil, in: nil, precision: 9)
    raise TypeError, "already initialized #{Primitive.class_name(self)}" if @ticks

    named_zone = { in: }[:in]
    raise ArgumentError, "timezone argument given as positional and keyword arguments" if zone && named_zone

    zone = named_zone if nil == zone
    time_class = Primitive.class_of(self)
    if now
      Primitive.time_place(self, Primitive.time_now, Primitive.time_zone_from(time_class, zone))
      return
    end

    if only_year && String === year
      fields = Primitive.time_parse(year, nil == precision ? -1 : precision)
      year, month, day, hour, minute, second, fraction, finer_digits, written_zone = fields
      fraction = Primitive.rational(fraction, 10**finer_digits) if finer_digits && finer_digits > 0
      zone = written_zone || zone
    end
    seconds = Primitive.time_seconds(year, month, day, hour, minute, second)
    dst = :dst == zone if :dst == zone || :std == zone
    zone = nil == dst ? Primitive.time_zone_from(time_class, zone, :local_to_utc) : :local
    Primitive.time_place_reading(self, seconds.floor, fraction || Primitive.time_fraction(seconds), zone, dst, second)
  end
end

class << Primitive
  def time_at(time_class, zone, moment, fraction = (whole = true), unit = :microsecond)
    if whole && Time === moment
      ticks = time_ticks(moment)
      return time_place(Primitive.allocate(time_class), ticks, time_zone_of(moment)) if nil == zone
    else
      ticks = time_span(moment)
      ticks += time_unit(unit) * time_exact(fraction) unless whole
    end
    time_place(Primitive.allocate(time_class), ticks, time_zone_from(time_class, zone))
  end

  def time_unit(unit)
    case unit
    when :millisecond then 1_000_000
    when :microsecond, :usec then 1000
    when :nanosecond, :nsec then 1
    else raise ArgumentError, "unexpected unit: #{unit}"
    end
  end

  # The arguments of `Time.utc` and `Time.local`: from the year down, or the ten of `Time#to_a`.
  def time_from_fields(time_class, fields, zone)
    if fields.size == 10
      dst = fields[8] ? true : false
      fields = fields.first(6).reverse
    elsif fields.empty? || fields.size > 8
      raise ArgumentError, "wrong number of arguments (given #{fields.size}, expected 1..8)"
    end
    seconds = time_seconds(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5])
    fraction = time_fraction(seconds)
    if fields.size == 7 && !(nil == fields[6])
      microseconds = String === fields[6] ? Integer(fields[6], 10) : time_exact(fields[6])
      raise ArgumentError, "subsecx out of range" unless microseconds >= 0 && microseconds < 1_000_000

      fraction = microseconds * 1000
    end
    time_place_reading(Primitive.allocate(time_class), seconds.floor, fraction, zone, dst, fields[5])
  end

  def time_fraction(seconds) = Integer === seconds ? 0 : (seconds % 1) * 1_000_000_000
end
