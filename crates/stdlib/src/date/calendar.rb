# Conversions between Julian day numbers and calendars. `start` is the first day of the Gregorian calendar.
class << Primitive
  # Years are counted from March, which puts the leap day last.
  def date_count_days(year, month, day, gregorian)
    year -= 1 if month < 3
    days = (365 * year) + (year / 4) + (((153 * ((month - 3) % 12)) + 2) / 5) + day + 1_721_117
    gregorian ? days - (year / 100) + (year / 400) + 2 : days
  end

  def date_civil(jd, start)
    days = jd - 1_721_118
    centuries = 0
    if jd >= start
      centuries = ((4 * (days - 2)) + 3) / 146_097
      days -= 2 + (146_097 * centuries / 4)
    end
    years = ((4 * days) + 3) / 1461
    days -= 1461 * years / 4
    months = ((5 * days) + 2) / 153
    [(100 * centuries) + years + (months / 10), ((months + 2) % 12) + 1, days - (((153 * months) + 2) / 5) + 1]
  end

  # These give nil for a day that does not exist. Negative numbers count from the end.
  def date_from_civil(year, month, day, start)
    month += 13 if month < 0
    return unless month.between?(1, 12) && day.between?(-31, 31)

    if day < 0
      jd = date_month_end(year, month, start)&.+(day + 1)
      return (jd if jd && date_civil(jd, start).first(2) == [year, month])
    end
    jd = date_count_days(year, month, day, true)
    return jd if jd >= start && day.between?(1, 28)

    jd = date_count_days(year, month, day, false) if jd < start
    jd if date_civil(jd, start) == [year, month, day]
  end

  def date_month_end(year, month, start) = date_first_existing(year, month, 31.downto(1), start)
  def date_new_year(year, start) = date_from_civil(year, 1, 1, start) || date_first_existing(year, 1, 2..31, start)

  def date_first_existing(year, month, days, start)
    days.each { |day| (jd = date_from_civil(year, month, day, start)) and return jd }
    nil
  end

  def date_from_ordinal(year, day, start)
    jd = day < 0 ? date_new_year(year + 1, start) + day : date_new_year(year, start) + day - 1
    jd if date_civil(jd, start)[0] == year
  end

  def date_first_monday(year, start) = (date_new_year(year, start) + 3) / 7 * 7

  def date_from_commercial(year, week, day, start)
    first = date_first_monday(year, start)
    following = date_first_monday(year + 1, start)
    day += 8 if day < 0
    jd = (week < 0 ? following + (7 * week) : first + (7 * (week - 1))) + day - 1
    jd if day.between?(1, 7) && jd >= first && jd < following
  end

  # Week 1 starts on the year's first Sunday (`first_day` 0) or Monday (1).
  def date_from_week(year, week, day, first_day, start)
    seventh = date_new_year(year, start) + 6
    jd = seventh - ((seventh + 1 - first_day) % 7) + (7 * (week - 1)) + day
    jd if date_civil(jd, start)[0] == year
  end

  def date_start(start)
    start = Primitive.to_float(start)
    return start if start.infinite? || (start >= 2_298_874 && start <= 2_426_355)

    Primitive.warn_verbose("invalid start is ignored")
    Date::ITALY.to_f
  end

  def date_number(value, name) = Numeric === value ? value : raise(TypeError, "invalid #{name} (not numeric)")
  def date_integer(value, name) = Integer === value ? value : date_number(value, name).to_i
  def date_invalid = raise(Date::Error, "invalid date")

  # Splits the last field of a date into its whole part and the nanoseconds left over.
  def date_split(value, name, unit = 86_400)
    return [value, 0] if Integer === value

    whole, part = date_number(value, name).divmod(1)
    [whole, date_nanoseconds(part, unit)]
  end

  def date_nanoseconds(count, unit)
    exact = count.to_r * unit * 1_000_000_000
    Float === count || exact.denominator == 1 ? exact.round : exact
  end

  # Sets a date to `nanoseconds` after the local midnight that starts day `jd`.
  def date_place(date, jd, nanoseconds, offset, start)
    Primitive.set_ivar(date, :jd, (jd || date_invalid) + nanoseconds.div(86_400_000_000_000))
    nanoseconds %= 86_400_000_000_000
    Primitive.set_ivar(date, :nanoseconds, nanoseconds.denominator == 1 ? nanoseconds.to_i : nanoseconds)
    Primitive.set_ivar(date, :offset, offset)
    Primitive.set_ivar(date, :start, start)
    Primitive.set_ivar(date, :civil, nil)
    date
  end

  def date_make(klass, jd, nanoseconds, offset, start) = date_place(Primitive.allocate(klass), jd, nanoseconds, offset, start)
end
