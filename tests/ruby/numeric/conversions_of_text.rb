require_relative "../check"

check "Complex from text" do
  { "1+2i" => [1, 2], " -i " => [0, -1], "1/2-3.5J" => [1/2r, -3.5], "1_0e1+i" => [100.0, 1], "2@1" => Complex.polar(2, 1).rect }.each do |text, parts|
    assert_equal parts, Complex(text).rect
  end
  assert_equal [[1, 0], [1, 0], [0, 0], [3, 0]], ["1+2", "1__0i", "x", "3@"].map { it.to_c.rect }
  assert_raises(ArgumentError, 'invalid value for convert(): "1+"') { Complex("1+") }
  assert_raises(ArgumentError, "string contains null byte") { Complex("1\0") }
  assert_equal nil, Complex("1 + 2i", exception: false)
end

check "Rational from text and Floats" do
  assert_equal [3/4r, -3/4r, 0r, 1/3r], [Rational(" 3/4 "), Rational("-0.75"), "x".to_r, "1/3x".to_r]
  assert_equal [0r, 8r, -3/8r, Rational(1, 2**1074), Rational(2**70)], [0.0, 8.0, -0.375, 5e-324, 2.0**70].map(&:to_r)
  assert_raises(ArgumentError, 'invalid value for convert(): "1/3x"') { Rational("1/3x") }
  assert_raises(FloatDomainError) { Float::NAN.to_r }
end

check "the simplest Rational, and rounding" do
  assert_equal [3/10r, 1/3r, 0r, -8642/7r], [0.3.rationalize, 0.3.rationalize(0.05), 0.1.rationalize(0.5), -1234.5678.rationalize(0.01)]
  assert_equal [3, -3, 157/50r, 1200, 2], [(22/7r).round, (-22/7r).truncate, (22/7r).round(2), (8642/7r).floor(-2), (5/2r).round(half: :even)]
  assert_equal Rational((2**62) - 1, 2**60), Rational((2**61) - 1, 2**60) + 2
  assert_equal 0r, Rational(2**60, (2**60) + 1) + Rational(-(2**60), (2**60) + 1)
end

check "conversions that give nil" do
  assert_equal [nil, 26, nil, 1.5], [Integer("x", exception: false), Integer("0x1a", exception: false),
                                     Float("1\0", exception: false), Float("1.5", exception: false)]
end
