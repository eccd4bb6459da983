require_relative "../check"

def in_zone(name)
  previous = ENV.fetch("TZ", nil)
  ENV["TZ"] = name
  yield
ensure
  ENV["TZ"] = previous
end

check "fields overflow into the next month, in any year" do
  assert_equal "2023-03-02 00:00:00 UTC", Time.utc(2023, 2, 30).to_s
  assert_equal [10**12, 2, 29], Time.utc(10**12, 2, 29).then { [it.year, it.month, it.day] }
  assert_raises(ArgumentError, "mon out of range") { Time.utc(2023, 13) }
end

check "fractions of a second are exact" do
  assert_equal 1r / 3, (Time.at(0) + 1r / 3).subsec
  assert_equal "1970-01-01 00:00:00.25 UTC", Time.at(0, 250, :millisecond, in: "Z").inspect
end

check "local time follows TZ through a change of clocks" do
  in_zone("EST5EDT,M3.2.0,M11.1.0") do
    assert_equal "03:30 EDT", Time.local(2024, 3, 10, 2, 30).strftime("%R %Z")
    assert_equal "01:30 EST", (Time.local(2024, 11, 3, 0, 30) + 7200).strftime("%R %Z")
  end
end

check "strftime takes flags and widths" do
  time = Time.new("2021-01-03 04:05:06.789 -03:30")
  assert_equal "2020-W53 3  4 SUN 0000789 -03:30 %Q", time.strftime("%G-W%V %-d %l %^a 0000%L %:z %Q")
  assert_equal "2021-01-03T04:05:06.78-03:30", time.iso8601(2)
end

check "the local zone follows each change of TZ" do
  before = ENV.fetch("TZ", nil)
  hours = %w[AAA-3 BBB+5 AAA-3].map { |zone| (ENV["TZ"] = zone) && Time.at(0).hour }
  assert_equal [3, 19, 3], hours
ensure
  ENV["TZ"] = before
end

check "a zone under right/ counts leap seconds" do
  before = ENV.fetch("TZ", nil)
  next unless File.exist?("/usr/share/zoneinfo/right/Asia/Tokyo")

  ENV["TZ"] = "right/Asia/Tokyo"
  leap = Time.utc(2016, 12, 31, 23, 59, 60)
  assert_equal [1_483_228_826, 60], [leap.to_i, leap.sec]
  assert_equal ["2017-01-01 08:59:59 +0900", "2017-01-01 08:59:60 +0900", "2017-01-01 09:00:00 +0900"], (-1..1).map { (leap + it).getlocal.to_s }
  assert_equal [leap] * 3, [Time.local(2017, 1, 1, 8, 59, 60), Time.new(2017, 1, 1, 0, 59, 60, "+01:00"), Marshal.load(Marshal.dump(leap))]
  assert_equal Time.utc(2017, 7, 1), Time.utc(2017, 6, 30, 23, 59, 60)
  ENV["TZ"] = "Asia/Tokyo"
  assert_equal "2017-01-01 09:00:26 +0900", leap.getlocal.to_s
ensure
  ENV["TZ"] = before
end
