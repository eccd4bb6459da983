require_relative "../check"

check "small Integers overflow into big ones and come back" do
  assert_equal "4611686018427387904", (2**62 - 1 + 1).to_s
  assert_equal 4_611_686_018_427_387_904, -(-2**62)
  assert_equal 4_611_686_018_427_387_904, (-2**62) / -1
  assert (2**64 + 1 - 2**64).equal?(1)
end

check "division rounds down, and remainder towards zero" do
  assert_equal [[-4, 1], [-4, -1], -1], [-7.divmod(2), 7.divmod(-2), -7.remainder(2)]
  assert_equal [-(2**63) - 1, 1], (-(2**64) - 1).divmod(2)
  assert_raises(ZeroDivisionError, "divided by 0") { 1 % 0 }
end

check "comparison with a Float is exact" do
  assert 2**53 + 1 > 2.0**53
  assert 10**400 < Float::INFINITY
  assert_equal nil, 1 <=> Float::NAN
end

check "a quotient of huge Integers is rounded once" do
  assert_equal 1.0 / 3, (10**400).fdiv(3 * 10**400)
  assert_equal 5e-324, 1.fdiv(2**1074)
end

check "absurd sizes are refused" do
  assert_raises(ArgumentError, "exponent is too large") { 2**(2**64) }
  assert_raises(RangeError, "shift width too big") { 1 << 2**70 }
  assert_equal [1, 0, -1], [1**(2**64), 0 << 2**70, -5 >> 2**70]
end

check "bits are in two's complement" do
  assert_equal [1, 0b101, 64], [(-2**64)[70], 0b110100[2..4], (-2**64).bit_length]
end

check "text is read leniently by to_i and strictly by Integer" do
  assert_equal [12, 255, 8, 0], [" 1_2__3".to_i, "0xff".hex, "010".oct, "_1".to_i]
  assert_equal [-5, 35], [Integer("-0b101"), Integer("z", 36)]
  assert_equal 10**5000 - 1, Integer("9" * 5000)
  assert_raises(ArgumentError, 'invalid value for Integer(): "1_"') { Integer("1_") }
  assert_equal nil, Integer("x", exception: false)
end

check "rounding to tens follows the mode" do
  assert_equal [30, 20, 20, -30, -20], [25.round(-1), 25.round(-1, half: :even), 25.floor(-1), -25.round(-1), -25.ceil(-1)]
end

check "other operands go through coerce" do
  metres = Struct.new(:amount) { def coerce(number) = [number, amount] }
  assert_equal 5, 2 + metres.new(3)
  assert_raises(TypeError, "nil can't be coerced into Integer") { 1 + nil }
  assert_raises(ArgumentError, "comparison of Integer with String failed") { 1 < "2" }
end

check "digits in a large base keep their zeros" do
  assert_equal [[0], [999], [0, 1], [5, 0, 0, 0, 1]], [0, 999, 1000, 10**12 + 5].map { it.digits(1000) }
  assert_equal [999] * 9, (1000**9 - 1).digits(1000)
end

check "Integer.sqrt is exact on both sides of a square, up to where Floats end and past it" do
  [1, 2, 94_906_265, *((2**26) - 2..(2**26) + 2), 2**31 - 1].each do |root|
    assert_equal [root - 1, root, root], [-1, 0, 1].map { Integer.sqrt((root * root) + it) }
  end
end
