require_relative "../check"
require "bigdecimal"
require "bigdecimal/util"

check "arithmetic is exact" do
  assert_equal BigDecimal("0.3"), "0.1".to_d + 0.2.to_d
  assert_equal "-1234.5", (BigDecimal("2.469e3") / -2).to_s("F")
  assert_equal [-4, BigDecimal("0.5")], BigDecimal("-7.5").divmod(2)
end

check "rounding" do
  modes = %i[up down half_up half_down half_even ceiling floor]
  assert_equal %w[-1.3 -1.2 -1.3 -1.2 -1.2 -1.2 -1.3], modes.map { |mode| BigDecimal("-1.25").round(1, mode).to_s("F") }
  assert_equal "0.66667e0", BigDecimal(2).div(3, 5).to_s
end

check "roots and logarithms" do
  results = [BigDecimal(2).sqrt(30), BigMath.log(2, 30), BigMath.exp(1, 30)]
  assert_equal %w[1.414213562373095 0.693147180559945 2.718281828459045], results.map { |value| value.round(15).to_s("F") }
end

check "bad input" do
  assert_raises(ArgumentError) { BigDecimal("1x") }
  assert_raises(ZeroDivisionError) { BigDecimal(1) % 0 }
  assert_raises(FloatDomainError) { BigDecimal("NaN").to_i }
end

check "a trap on Infinity spares a power whose result is zero" do
  infinity = BigDecimal("-Infinity")
  BigDecimal.save_exception_mode do
    BigDecimal.mode(BigDecimal::EXCEPTION_INFINITY, true)
    assert_equal "-0.0", (infinity**-1).to_s
  end
end

check "long numbers count their digits, also near a power of ten" do
  [40, 41, 300, 5000].product([0, 3, 25]) do |size, zeros|
    [10**(size - 1) + 1, 10**size - 1, 3 * 10**(size - 1) + 7].each do |units|
      number = BigDecimal(units * 10**zeros)
      assert_equal [size, size + zeros, units * 10**zeros], [number.n_significant_digits, number.exponent, number.to_i]
    end
  end
  assert_equal [-1234, 0.1, 1234.5678], [BigDecimal("-1234.99").to_i, BigDecimal("0.1").to_f, BigDecimal("1234.5678").to_f]
end
