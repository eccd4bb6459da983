require_relative "../check"

check "to_s gives the shortest digits" do
  assert_equal %w[0.1 100.0 1.0e+16 0.0001 1.0e-05 -0.0 NaN], [0.1, 100.0, 1e16, 1e-4, 1e-5, -0.0, Float::NAN].map(&:to_s)
end

check "round treats a Float as the decimal that it prints as" do
  assert_equal [2.68, 5.02, 0, 2, 3], [2.675.round(2), 5.015.round(2), 0.49999999999999994.round, 2.5.round(half: :even), 2.5.round]
  assert_equal [291.4, 0.1, 12_300], [291.4.floor(4), 0.1.ceil(5), 12_345.67.floor(-2)]
  assert_raises(FloatDomainError, "Infinity") { Float::INFINITY.round }
end

check "modulo takes the divisor's sign" do
  assert_equal [[-4, 1.0], 0.5], [-7.0.divmod(2), -1.5 % 2]
end

check "text is read leniently by to_f and strictly by Float" do
  assert_equal [1500.0, 1.0, 0.0, 10.5], ["1.5e3x".to_f, "1e".to_f, "0x1".to_f, Float("0xa.8")]
  assert_raises(ArgumentError) { Float("1__0") }
end

check "steps do not pile up rounding errors" do
  assert_equal [1.0, 1.1, 1.2, 1.3], 1.0.step(1.3, 0.1).to_a
  assert_equal 4, 1.0.step(1.3, 0.1).size
end

check "Math refuses arguments outside a domain, and takes logarithms of huge Integers" do
  assert_raises(Math::DomainError) { Math.sqrt(-1) }
  assert_equal 5000.0, Math.log2(2**5000)
end

check "a long run of Float steps is counted in Floats" do
  assert_equal 2**62, 0.0.step(2.0**62, 1.0).size
end

check "bsearch reaches every Float" do
  assert_equal [3.0.next_float, 0.0, nil, Float::INFINITY, -5e-324],
               [(1.0..5.0).bsearch { it > 3 }, (-1.0..1.0).bsearch { it >= 0 }, (1.0...2.0).bsearch { it >= 2 },
                (0.0..).bsearch { it > Float::MAX }, (..0.0).bsearch { it > -1e-323 }]
end
