require_relative "../check"
require "date"

check "calendars" do
  date = Date.new(2021, 1, 3)
  assert_equal [2_459_218, 0, 3, 2020, 53], [date.jd, date.wday, date.yday, date.cwyear, date.cweek]
  assert_equal [date] * 3, [Date.jd(2_459_218), Date.ordinal(2021, 3), Date.commercial(2020, -1, -1)]
  assert_equal Date.new(1582, 10, 15), Date.new(1582, 10, 4) + 1
  assert_raises(Date::Error) { Date.new(1582, 10, 10) }
  assert_equal Date.new(2024, 2, 29), Date.new(2024, 1, 31) >> 1
end

check "times and offsets" do
  moment = DateTime.new(2001, 2, 3, 4, 5, 6.5r, "+07:00")
  assert_equal "2001-02-02T21:05:06.500+00:00", moment.new_offset(0).iso8601(3)
  assert_equal "981147906500 +07:00", moment.strftime("%Q %Z")
  assert_equal [moment, moment], [moment.to_time.to_datetime, Marshal.load(Marshal.dump(moment))]
end

check "parsing, which leaves the last match alone" do
  "kept".match(/kept/)
  ["2001-02-03", "3rd Feb 2001", "Sat, February 3, 2001", "20010203", "2001-W05-6", "H13.02.03", "2001/2/3"].each do |text|
    assert_equal Date.new(2001, 2, 3), Date.parse(text)
  end
  assert_equal "2001-02-03T16:05:00-05:00", DateTime.parse("Feb 3 2001 4:05 pm EST").to_s
  assert_equal Date.new(2001, 2, 3), Date.strptime("01 034", "%y %j")
  assert_raises(Date::Error) { Date.strptime("2001-02-30") }
  assert_equal "kept", Regexp.last_match(0)
end

check "a day of the year needs a year or a hyphen, and S is a zone" do
  assert_equal [23, nil], %w[-023T040506Z 023T040506Z].map { Date._iso8601(it)[:yday] }
  assert_equal(-21_600, Date._parse("13:20:00 S")[:offset])
end

check "a stamp gives what it would if it had to be guessed" do
  random = Random.new(7)
  formats = ["%F", "%F %T", "%FT%T.%3NZ", "%F %T.%N %z", "%FT%T%:z", "%F %T UTC", "%a, %d %b %Y %T %z", "%-d %b %Y %T GMT",
             "%a,  %-d %b %Y %T %z (PDT)"]
  60.times do
    time = Time.at(random.rand(-62_000_000_000..200_000_000_000), random.rand(10**9), :nsec, in: random.rand(-95..95) * 900)
    text = time.strftime(formats.sample(random:))
    assert_equal [text, Date._parse(" #{text}").to_a], [text, Date._parse(text).to_a]
  end
end

check "both calendars go on for any year" do
  [Date::ITALY, Date::JULIAN, Date::GREGORIAN].product([10**20, -(10**20), 2**40]) do |start, year|
    date = Date.new(year, 3, 1, start)
    assert_equal [year, 2, 29], (date - 1).then { [it.year, it.mon, it.mday] }
    assert_equal [date, 365r], [Date.commercial(date.cwyear, date.cweek, date.cwday, start), (date >> 12) - date]
  end
end

check "one moment has one hash code, whatever its offset" do
  [0, Rational(1, 3)].each do |second|
    moment = DateTime.new(2024, 3, 15, 1, 2, second, "+09:00")
    assert_equal 1, [moment, moment.new_offset(0)].uniq.size
  end
end
