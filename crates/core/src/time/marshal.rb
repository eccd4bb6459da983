# CRuby's dump of a Time: its fields in UTC packed into two words, then the years that do not fit
# there. The rest rides on the String as hidden variables.
class Time
  class << self
    private

    def _load(dump)
      raise TypeError, "marshaled time format differ" if Primitive.to_str(dump).bytesize < 8

      date, clock = dump.unpack("VV")
      time = Primitive.allocate(self)
      dump.instance_variables.each { |name| time.instance_variable_set(name, dump.instance_variable_get(name)) }
      return Primitive.time_place(time, (date * 1_000_000 + clock) * 1000, :local) if date[31] == 0

      year = date[14, 16] + 1900
      if dump.bytesize > 8
        excess = Marshal.load("\x04\b\"".b + dump.byteslice(8..).b).reverse.unpack1("H*").to_i(16)
        year += year == 1900 ? -excess : excess
      end
      year = Primitive.ivar(dump, :year) || year
      more_years, month = date[10, 4].divmod(12)
      seconds = Primitive.time_seconds(year + more_years, month + 1, date[5, 5], date[0, 5], clock[26, 6], clock[20, 6])
      ticks = (Primitive.time_counting_leaps(seconds, clock[20, 6]) * 1_000_000 + clock[0, 20]) * 1000
      denominator = Primitive.ivar(dump, :nano_den)
      ticks += denominator ? Rational(Primitive.ivar(dump, :nano_num), denominator) : Primitive.time_submicro(dump)
      return Primitive.time_place(time, ticks, :utc) if date[30] == 1

      Primitive.time_restore_zone(time, ticks, Primitive.ivar(dump, :offset), Primitive.ivar(dump, :zone))
    end
  end

  private

  def _dump(_depth = nil)
    year, month, day, hour, minute, second = Primitive.time_civil(Primitive.time_as_utc(to_i))
    stored_year = year.clamp(1900, 1900 + 0xffff)
    date = 1 << 31 | (utc? ? 1 : 0) << 30 | (stored_year - 1900) << 14 | (month - 1) << 10 | day << 5 | hour
    dump = [date, minute << 26 | second << 20 | usec].pack("VV")
    dump << Marshal.dump((year - stored_year).abs.digits(256).pack("C*")).byteslice(3..) if year != stored_year
    instance_variables.each { |name| dump.instance_variable_set(name, instance_variable_get(name)) }

    nanoseconds = @ticks % 1000
    if nanoseconds != 0
      Primitive.set_ivar(dump, :nano_num, nanoseconds.numerator)
      Primitive.set_ivar(dump, :nano_den, nanoseconds.denominator)
      decimal = [nanoseconds.floor.to_s.rjust(3, "0")].pack("H*").chomp("\0")
      Primitive.set_ivar(dump, :submicro, decimal) if nanoseconds >= 1
    end
    Primitive.set_ivar(dump, :offset, @offset) unless utc?
    Primitive.set_ivar(dump, :zone, @kind == :object ? @zone.name : zone)
    dump
  end
end

class << Primitive
  # Ruby 1.9.1 wrote the nanoseconds only as three decimal digits, two to a byte.
  def time_submicro(dump)
    digits = try_str(ivar(dump, :submicro))&.unpack1("H3")
    digits&.match?(/\A\d+\z/) ? digits.ljust(3, "0").to_i : 0
  end

  def time_restore_zone(time, ticks, offset, name)
    time_class = Primitive.class_of(time)
    zone = begin
      time_class.find_timezone(name) if String === name && Primitive.responds_to?(time_class, :find_timezone)
    rescue StandardError
      nil # The offset is enough to place it.
    end
    return time_place(time, ticks, zone) if zone
    return time_place(time, ticks, :local) unless (Integer === offset || Rational === offset) && offset.abs < 86_400

    Primitive.time_assign(time, integer_if_whole(ticks), :fixed, offset, Primitive.try_str(name), false)
  end
end
