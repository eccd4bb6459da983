# Numbers of any kind as fields of a date, and in its arithmetic.
class << Primitive
  def date_number(value, name) = Numeric === value ? value : raise(TypeError, "invalid #{name} (not numeric)")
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

  def date_add(date, days)
    raise TypeError, "expected numeric" unless Numeric === days && Rational === days.to_r

    nanoseconds = ivar(date, :nanoseconds) + date_nanoseconds(days, 86_400)
    date_make(class_of(date), ivar(date, :jd), nanoseconds, ivar(date, :offset), ivar(date, :start))
  end

  # The year, and the month from 0.
  def date_add_months(year, month, count) = ((year * 12) + month - 1 + count).floor.divmod(12)

  def date_compare(date, other)
    return date.ajd <=> other if Numeric === other

    other.coerce(date).reduce(:<=>) if other.respond_to?(:coerce)
  end
end
