# Makes a date from the fields that a parser found, taking what is missing from today.
class << Primitive
  def date_from_fields(klass, fields, start)
    date_invalid if fields.nil?
    start = date_start(start)
    has_clock = klass <= DateTime
    fields = date_spread_seconds(fields) if fields.key?(:seconds)
    jd = fields[:jd] || date_day_of(fields, start, has_clock)
    return date_make(klass, jd, 0, 0, start) unless has_clock

    clock = date_clock(fields[:hour] || 0, fields[:min] || 0, fields[:sec] == 60 ? 59 : fields[:sec] || 0)
    offset = fields[:offset] && fields[:offset].abs <= 86_400 ? fields[:offset].to_i : 0
    date_make(klass, jd, clock + ((fields[:sec_fraction] || 0) * 1_000_000_000), offset, start)
  end

  def date_spread_seconds(fields)
    days, seconds = (fields[:seconds] + (fields[:offset] || 0)).divmod(86_400)
    fields.merge(jd: 2_440_588 + days, hour: seconds.div(3600), min: seconds.div(60) % 60, sec: seconds.floor % 60,
                 sec_fraction: seconds % 1)
  end

  # The calendar that explains the most fields wins.
  def date_day_of(fields, start, has_clock)
    return date_from_civil(fields[:year], fields[:mon], fields[:mday], start) if fields[:year] && fields[:mon] && fields[:mday]

    calendars = [[], %i[year yday], %i[year mon mday], %i[cwyear cweek cwday], %i[wday], %i[year wnum0 wday],
                 %i[year wnum1 wday], %i[cwyear cweek wday], %i[year wnum0 cwday], %i[year wnum1 cwday]]
    names = calendars.max_by { |calendar| calendar.count { |name| fields[name] } }
    return (Date.today.jd if has_clock && (fields[:hour] || fields[:min] || fields[:sec])) if names.empty?
    return Date.today.then { |today| today.jd - today.wday + fields[:wday] } if names == %i[wday]

    fields = fields.dup
    names.take_while { |name| fields[name].nil? }.each { |name| fields[name] = date_field_today(name) }
    year, part, day = fields.values_at(*names)
    weekday = fields[:wday] || fields[:cwday]
    case names[1]
    when :yday then date_from_ordinal(year, part || 1, start)
    when :mon then date_from_civil(year, part || 1, day || 1, start)
    when :cweek then date_from_commercial(year, part || 1, fields[:cwday] || (weekday == 0 ? 7 : weekday || 1), start)
    when :wnum0 then date_from_week(year, part || 0, (weekday || 0) % 7, 0, start)
    else date_from_week(year, part || 0, ((weekday || 1) - 1) % 7, 1, start)
    end
  end

  def date_field_today(name)
    directive = { wnum0: "%U", wnum1: "%W" }[name]
    directive ? Date.today.strftime(directive).to_i : Date.today.public_send(name)
  end

  def date_checked_text(text, limit)
    text = Primitive.to_str(text)
    raise ArgumentError, "string length (#{text.size}) exceeds the limit #{limit}" if limit && text.size > limit
    raise ArgumentError, "invalid string (not ASCII compatible)" unless text.encoding.ascii_compatible?

    text
  end

  def date_month_number(name) = Date::ABBR_MONTHNAMES.index(name[0, 3].capitalize)
  def date_weekday_number(name) = Date::ABBR_DAYNAMES.index(name[0, 3].capitalize)
  def date_full_year(year) = year + (year >= 69 ? 1900 : 2000)
end
