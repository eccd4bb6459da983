require_relative "../check"

check "a seed gives CRuby's numbers" do
  random = Random.new(42)
  assert_equal [0.3745401188473625, 92, 3], [random.rand, random.rand(100), random.rand(1..6)]
end

check "a copy and a marshalled copy carry on alike" do
  random = Random.new(2**70)
  random.bytes(9)
  copies = [random.dup, Marshal.load(Marshal.dump(random))]
  assert_equal [random, random], copies
  expected = random.bytes(3000)
  assert_equal [expected, expected], copies.map { it.bytes(3000) }
end

check "srand restarts the default generator" do
  srand(7)
  first = [rand, (1..20).to_a.shuffle]
  assert_equal 7, srand(7)
  assert_equal first, [rand, (1..20).to_a.shuffle]
end

check "a sample repeats no element" do
  [3, 15].each { |count| assert_equal count, (1..15).to_a.sample(count).uniq.size }
end

check "an empty range of choices is refused" do
  assert_raises(ArgumentError) { Random.rand(0) }
  assert_equal nil, rand(1...1)
end
