class Date
  def strftime(format = (omitted = true)) = omitted ? ascii_text("%F") : Primitive.date_text(self, format)
  def iso8601 = ascii_text("%F")
  alias xmlschema iso8601
  def rfc3339 = ascii_text("%FT%T%:z")
  def rfc2822 = ascii_text("%a, %-d %b %Y %T %z")
  alias rfc822 rfc2822
  def asctime = ascii_text("%a %b %e %T %Y")
  alias ctime asctime

  def httpdate
    Primitive.date_make(Date, UNIX_EPOCH, instant, 0, @start).strftime("%a, %d %b %Y %T GMT").force_encoding(Encoding::US_ASCII)
  end

  def jisx0301
    letter, (_, years) = Primitive.date_eras.find { |_, (first_day, _)| @jd >= first_day }
    ascii_text(letter ? format("%s%02d.%%m.%%d", letter.upcase, year - years) : "%F")
  end

  def inspect
    days, seconds, nanoseconds = universal_fields
    nanoseconds = nanoseconds.to_i if nanoseconds.denominator == 1
    details = format("((%dj,%ds,%pn),%+ds,%.0fj)", days, seconds, nanoseconds, @offset, @start)
    "#<#{self.class}: #{self} #{details}>".force_encoding(Encoding::US_ASCII)
  end

  private

  def ascii_text(template) = Primitive.date_text(self, template).force_encoding(Encoding::US_ASCII)
end

class DateTime
  def strftime(format = (omitted = true)) = omitted ? ascii_text("%FT%T%:z") : super(format)
  def to_s = ascii_text("%FT%T%:z")
  def iso8601(digits = 0) = 0 == digits ? ascii_text("%FT%T%:z") : ascii_text("%F") + clock_text(digits)
  alias xmlschema iso8601
  alias rfc3339 iso8601
  def jisx0301(digits = 0) = super() + clock_text(digits)

  private

  def clock_text(digits) = ascii_text((digits = Primitive.to_long(digits)) > 0 ? "T%T.%#{digits}N%:z" : "T%T%:z")
end

class << Primitive
  # Each Japanese era's first day, and the year before its first.
  def date_eras
    { "r" => [2_458_605, 2018], "h" => [2_447_535, 1988], "s" => [2_424_875, 1925], "t" => [2_419_614, 1911],
      "m" => [2_405_160, 1867] }
  end

  def date_zone_text(offset)
    format("%s%02d:%02d", offset < 0 ? "-" : "+", offset.abs / 3600, offset.abs / 60 % 60).force_encoding(Encoding::US_ASCII)
  end
end
