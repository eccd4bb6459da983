# A Time is `@ticks`, exact nanoseconds since 1970 (an Integer where it can be), seen from a zone.
# `@kind` is :utc, :local, :fixed or :object; `@offset`, `@zone` and `@dst` say what that zone was then.
# Where the system's clock counts leap seconds, `@leaps` is their number, and `@is_leap` tells whether this is one.
class Time
  include Comparable

  def to_f = Primitive.time_float(Primitive.time_ticks(self))
  def to_r = Primitive.time_ticks(self).to_r / 1_000_000_000
  def nsec = (Primitive.time_ticks(self) % 1_000_000_000).floor
  alias tv_nsec nsec
  def usec = (Primitive.time_ticks(self) % 1_000_000_000).div(1000)
  alias tv_usec usec
  def subsec = Primitive.integer_if_whole((Primitive.time_ticks(self) % 1_000_000_000).to_r / 1_000_000_000)

  def sunday? = Primitive.time_weekday(self) == 0
  def monday? = Primitive.time_weekday(self) == 1
  def tuesday? = Primitive.time_weekday(self) == 2
  def wednesday? = Primitive.time_weekday(self) == 3
  def thursday? = Primitive.time_weekday(self) == 4
  def friday? = Primitive.time_weekday(self) == 5
  def saturday? = Primitive.time_weekday(self) == 6

  def utc_offset = Primitive.time_ticks(self) && @offset
  alias gmt_offset utc_offset
  alias gmtoff utc_offset
  def utc? = @kind == :utc
  alias gmt? utc?
  def zone = @kind == :utc ? "UTC".encode(Encoding::US_ASCII) : String === @zone ? @zone.dup : @zone

  def isdst
    return @dst unless @kind == :object

    Primitive.responds_to?(@zone, :dst?) && @zone.dst?(Primitive.time_as_utc(to_i)) ? true : false
  end
  alias dst? isdst

  def to_a
    year, month, day, hour, minute, second, weekday, year_day = Primitive.time_civil(self)
    [second, minute, hour, day, month, year, weekday, year_day, isdst, zone]
  end

  def deconstruct_keys(keys)
    unless nil == keys || Array === keys
      raise TypeError, "wrong argument type #{Primitive.describe(keys)} (expected Array or nil)"
    end

    civil = Primitive.time_civil(self)
    (keys || %i[year month day yday wday hour min sec subsec dst zone]).each_with_object({}) do |key, fields|
      case key
      when :subsec then fields[key] = subsec
      when :dst then fields[key] = isdst
      when :zone then fields[key] = zone
      when Symbol
        index = %i[year month day hour min sec wday yday].index(key)
        fields[key] = civil[index] if index
      end
    end
  end

  def eql?(other) = Time === other && Primitive.time_ticks(self) == Primitive.time_ticks(other)
  def hash = Primitive.hash_parts(self, [Primitive.time_ticks(self)])

  def +(other)
    raise TypeError, "time + time?" if Time === other

    Primitive.time_moved(self, Primitive.time_ticks(self) + Primitive.time_span(other))
  end

  def -(other)
    return Primitive.time_float(Primitive.time_ticks(self) - Primitive.time_ticks(other)) if Time === other

    Primitive.time_moved(self, Primitive.time_ticks(self) - Primitive.time_span(other))
  end

  def round(digits = nil) = Primitive.time_round(self, digits) { |ticks, unit| ((ticks * 2) + unit).div(unit * 2) }
  def floor(digits = nil) = Primitive.time_round(self, digits) { |ticks, unit| ticks.div(unit) }
  def ceil(digits = nil) = Primitive.time_round(self, digits) { |ticks, unit| -(-ticks).div(unit) }

  def utc
    return self if @kind == :utc

    Primitive.check_frozen(self)
    Primitive.time_place(self, Primitive.time_ticks(self), :utc)
  end
  alias gmtime utc

  def localtime(zone = nil)
    return self if nil == zone && (@kind == :local || @kind == :object)

    zone = Primitive.time_zone_from(Primitive.class_of(self), zone)
    Primitive.check_frozen(self)
    Primitive.time_place(self, Primitive.time_ticks(self), zone)
  end

  def getutc = Primitive.time_place(Primitive.allocate(Primitive.class_of(self)), Primitive.time_ticks(self), :utc)
  alias getgm getutc

  def getlocal(zone = nil)
    time_class = Primitive.class_of(self)
    zone = Primitive.time_zone_from(time_class, zone)
    Primitive.time_place(Primitive.allocate(time_class), Primitive.time_ticks(self), zone)
  end

  def ctime = Primitive.time_text(self, "%a %b %e %T %Y")
  alias asctime ctime

  def inspect
    nanoseconds = Primitive.time_ticks(self) % 1_000_000_000
    fraction = " #{nanoseconds / 1_000_000_000}" if Rational === nanoseconds
    fraction ||= ".%#{9 - nanoseconds.digits.index(&:positive?)}N" if nanoseconds != 0
    seconds = @offset.round.abs % 60
    offset = @kind == :utc ? "UTC" : "%z#{seconds.to_s.rjust(2, '0') if seconds != 0}"
    Primitive.time_text(self, "%Y-%m-%d %H:%M:%S#{fraction} #{offset}")
  end
end

class << Primitive
  def time_compare_in_reverse(time, other)
    order = guard_recursion(:<=>, time, other) { |recursive| other <=> time unless recursive }
    -Primitive.ordering(order, other, time) unless nil == order
  end

  # Rounds twice where CRuby does, so that the last digit agrees.
  def time_float(ticks) = Integer === ticks && ticks % 1_000_000_000 != 0 ? ticks / 1e9 : ticks.fdiv(1_000_000_000)

  # An Integer or Rational. Strings and nil have `to_r` too, but are no numbers.
  def time_exact(value)
    return value if Integer === value
    return integer_if_whole(value.to_r) if Float === value || Rational === value

    unless nil == value || String === value
      if Primitive.responds_to?(value, :to_r)
        exact = integer_if_whole(value.to_r) if Primitive.responds_to?(value, :to_int)
      else
        exact = try_int(value)
      end
    end
    return exact if Integer === exact || Rational === exact

    raise TypeError, "can't convert #{Primitive.class_text(value)} into an exact number"
  end

  # So many seconds, in ticks. A second has 2**9 * 5**9, so a Float with at most nine binary places is a whole number of them.
  def time_span(seconds)
    is_whole = Float === seconds && seconds.abs < 1e15 && (seconds * 512) % 1 == 0
    is_whole ? (seconds * 512).to_i * 1_953_125 : time_exact(seconds) * 1_000_000_000
  end

  # Another moment in the same zone.
  def time_moved(time, ticks)
    moved = time_place(Primitive.allocate(Time), ticks, time_zone_of(time))
    # One that Marshal has loaded has a name beside its offset.
    Primitive.set_ivar(moved, :zone, Primitive.ivar(time, :zone)) if Primitive.ivar(time, :kind) == :fixed
    moved
  end

  def time_round(time, digits)
    digits = nil == digits ? 0 : Primitive.to_int(digits)
    raise ArgumentError, "negative ndigits given" if digits < 0

    unit = 10**(9 - digits)
    time_moved(time, yield(time_ticks(time), unit) * unit)
  end
end
