# Huge operands are split into pieces. Remainders by small primes, which need no splitting, check the results.
require_relative "../check"

RANDOM = Random.new(15)
PRIMES = [1_000_000_007, 2_305_843_009_213_693_951].freeze

def number(bits) = RANDOM.rand(1 << bits) | (1 << (bits - 1))
def signed(bits) = number(bits) * [1, -1].sample(random: RANDOM)
def assert_congruent(actual) = PRIMES.each { |prime| assert_equal yield(prime) % prime, actual % prime }

check "products" do
  [[140_000, 140_000], [500_000, 300_000], [900_000, 30_000]].each do |bits, other_bits|
    [[signed(bits), signed(other_bits)], [(1 << bits) - 1, -(1 << other_bits)]].each do |a, b|
      assert_congruent(a * b) { (a % it) * (b % it) }
    end
  end
end

check "quotients and moduli" do
  [[400_000, 200_000], [900_000, 30_000], [700_000, 600_000]].each do |bits, divisor_bits|
    exact = signed(divisor_bits).then { [it * signed(bits - divisor_bits), it] }
    [[signed(bits), signed(divisor_bits)], [-number(bits), number(divisor_bits)], [(1 << bits) - 1, 1 - (1 << divisor_bits)], exact].each do |a, b|
      quotient, modulus = a.divmod(b)
      assert modulus.abs < b.abs && (modulus == 0 || (modulus < 0) == (b < 0))
      assert_congruent(a) { ((quotient % it) * (b % it)) + modulus }
    end
  end
end

check "powers" do
  assert_congruent((-21)**100_001) { -21.pow(100_001, it) }
  modulus = PRIMES.inject(:*) * number(40_000)
  base = signed(50_000)
  [modulus, -modulus].each { |one| assert_congruent(base.pow(37, one)) { (base % it).pow(37, it) } }
  assert base.pow(3, -modulus).between?(-modulus, 0)
end

check "square roots" do
  root = number(100_000)
  square = root * root
  assert_equal [root - 1, root, root], [square - 1, square, square + (2 * root)].map { Integer.sqrt(it) }
end

check "greatest common divisors" do
  [70, 130, 1000, 20_000].each do |bits|
    common, other = number(bits), number(bits)
    assert_equal common, (common * ((other * 3) + 1)).gcd(-common * other)
    a, b = number(bits / 10 + 64), number(bits / 10 + 60)
    expected = [a, b].then { |x, y| (x, y = y, x % y) until y == 0; x }
    assert_equal expected, a.gcd(b)
  end
end

check "digits and text" do
  [number(200_000), 10**40_960, (10**40_960) - 1, -number(70_000)].each do |huge|
    text = huge.to_s
    assert_equal [huge, huge], [text.to_i, huge.to_s(7).to_i(7)]
    assert_equal [text[-9..].to_i, false], [huge.abs % (10**9), text.delete("-").start_with?("0")]
    assert_equal huge.abs % 999, huge.abs.digits(1000).sum % 999
  end
  assert_equal [[0], [999], [0, 1], [0, 0, 1]], [0, 999, 1000, 1_000_000].map { it.digits(1000) }
end
