require_relative "../check"

random = Random.new(7)
PRIME = (2**61) - 1
SIZES = [60, 200, 1500, 3000, 70_000, 1_200_000].freeze
number = ->(bits) { random.rand((1 << (bits - 1))...(1 << bits)) }

check "products and quotients agree, for every sign and size" do
  SIZES.product(SIZES) do |left_bits, right_bits|
    a = number[left_bits] * [1, -1].sample(random:)
    b = number[right_bits] * [1, -1].sample(random:)
    rest = number[right_bits - 1] * (b <=> 0)
    product = a * b
    assert_equal (a % PRIME) * (b % PRIME) % PRIME, product % PRIME
    assert((product + rest).divmod(b) == [a, rest])
    assert(product.divmod(b) == [a, 0])
  end
end

check "text and square roots" do
  [*SIZES, 1_500_000].each do |bits|
    a = number[bits]
    assert((-a).to_s.to_i == -a)
    assert(a.to_s(36).to_i(36) == a) if bits < 100_000
    assert(Integer.sqrt((a * a) - 1) == a - 1) if bits < 1_500_000
  end
  assert((10**400_000).to_s == "1#{'0' * 400_000}")
end

check "modular powers have the modulus's sign" do
  [1, -1, 2, 97, 2**64, -(2**64) - 1, number[130], number[700] | 1, -(number[700] & -2)].each do |modulus|
    [0, -number[90], number[900]].product([0, 1, 13]) do |base, exponent|
      assert_equal (base**exponent) % modulus, base.pow(exponent, modulus) unless modulus.abs == 1 && exponent == 0
    end
  end
end

check "greatest common divisors and odd powers" do
  common = number[3000]
  assert_equal common, (common * (2**4001)).gcd(-common * (3**50_000))
  assert_equal(-(7**3001), (-7)**3001)
end
