require_relative "../check"

check "offsets as text" do
  offsets = %w[+09 -0130 +01:30 +013005 -01:30:05 A Y utc].map { Time.at(0, in: it).utc_offset }
  assert_equal [32_400, -5400, 5400, 5405, -5405, 3600, -43_200, 0], offsets
  assert Time.at(0, in: "-00:00").utc?
  %w[J +9 +01:60 +01:3005 +24:00 +0a:00].each { |text| assert_raises(ArgumentError) { Time.at(0, in: text) } }
end

check "fractions stay exact" do
  time = Time.at(10, 123_456_789, :nsec)
  assert_equal [Rational("11.623456789"), time.to_r - 0.1.to_r, Rational("1.000002")], [(time + 1.5).to_r, (time - 0.1).to_r, Time.at(1, 2).to_r]
  assert_equal [Rational("10.1235"), 10r, Rational("10.13"), time.to_r], [time.round(4), time.floor, time.ceil(2), time.round(12)].map(&:to_r)
  assert_equal({ sec: 10, year: 1970 }, time.utc.deconstruct_keys(%i[sec year]))
end
