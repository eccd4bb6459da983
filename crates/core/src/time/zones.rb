# Placing a Time in a zone. A zone is :utc, :local, an offset in seconds, or a timezone object.
class << Primitive
  def time_zone_of(time)
    case (kind = Primitive.ivar(time, :kind))
    when :fixed then Primitive.ivar(time, :offset)
    when :object then Primitive.ivar(time, :zone)
    else kind
    end
  end

  # The zone that an argument names. A timezone object is one that has the method `conversion`.
  def time_zone_from(time_class, zone, conversion = :utc_to_local)
    return :local if nil == zone
    return time_checked_offset(zone) if Integer === zone
    return zone if !(String === zone) && Primitive.responds_to?(zone, conversion)

    text = Primitive.try_str(zone) or return time_checked_offset(time_exact(zone))
    parsed = time_parse_offset(text) and return parsed

    found = time_class.find_timezone(text) if Primitive.responds_to?(time_class, :find_timezone)
    forms = '"+HH:MM", "-HH:MM", "UTC" or "A".."I","K".."Z"'
    found or raise ArgumentError, "#{forms} expected for utc_offset: #{text.b.force_encoding(Encoding::UTF_8)}"
  end

  def time_checked_offset(offset) = offset.abs < 86_400 ? offset : raise(ArgumentError, "utc_offset out of range")

  def time_place_by_object(time, ticks, zone)
    return time_place(time, ticks, :local) unless Primitive.responds_to?(zone, :utc_to_local)

    seconds = ticks.div(1_000_000_000)
    offset = time_checked_offset(time_reading(zone.utc_to_local(time_as_utc(seconds))) - seconds)
    Primitive.time_assign(time, ticks, :object, offset, zone, false)
  end

  # Makes `time` the moment when the clocks of `zone` read `seconds` and `nanoseconds`. Where they read
  # that twice, `dst` chooses: true for the earlier, otherwise the later. `second` is that field as the program gave it.
  def time_place_reading(time, seconds, nanoseconds, zone, dst, second)
    if :local == zone
      offset = Primitive.time_local_offset(seconds, dst)
    elsif :utc == zone
      offset = 0
    elsif Integer === zone || Rational === zone
      offset = zone
    else
      seconds = time_counting_leaps(seconds, second)
      universal = zone.local_to_utc(time_as_utc(seconds))
      offset = time_checked_offset(seconds - (Time === universal ? universal.to_i : time_reading(universal)))
      ticks = integer_if_whole(((seconds - offset) * 1_000_000_000) + nanoseconds)
      return Primitive.time_assign(time, ticks, :object, offset, zone, false)
    end
    time_place(time, (time_counting_leaps(seconds - offset, second) * 1_000_000_000) + nanoseconds, zone)
  end

  # The clock's count at a reading of UTC. The two differ only in a zone that has leap seconds.
  def time_counting_leaps(seconds, second)
    return seconds if Primitive.time_leap_seconds(seconds.floor, false) == 0

    seconds + Primitive.time_leap_seconds(seconds.floor, (String === second ? second.to_i : time_exact(second || 0).floor) == 60)
  end

  # What a timezone object is given.
  def time_as_utc(seconds) = time_place(Primitive.allocate(Time), seconds * 1_000_000_000, :utc)

  # The clock reading, in seconds, of what a timezone object gave back.
  def time_reading(answer)
    return answer if Integer === answer
    return answer.to_i + answer.utc_offset if Time === answer
    return answer.to_i unless %i[year mon mday hour min sec].all? { |field| Primitive.responds_to?(answer, field) }

    second = answer.sec
    time_counting_leaps(time_seconds(answer.year, answer.mon, answer.mday, answer.hour, answer.min, second).floor, second)
  end

  def time_zone_abbreviation(time)
    zone = time.utc? ? "UTC" : Primitive.ivar(time, :zone)
    return zone.to_s unless Primitive.ivar(time, :kind) == :object

    moment = time_as_utc(time.to_i)
    return zone.abbr(moment).to_s if Primitive.responds_to?(zone, :abbr)
    return zone.strftime("%Z", moment).to_s if Primitive.responds_to?(zone, :strftime)

    Primitive.responds_to?(zone, :name) ? zone.name.to_s : ""
  end
end
