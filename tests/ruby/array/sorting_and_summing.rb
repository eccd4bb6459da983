require_relative "../check"

check "numbers, Strings and Arrays of them sort" do
  assert_equal [-1.5, 1, 2.5, 2**70], [2**70, 2.5, 1, -1.5].sort
  assert_equal [[1, "a"], [1, "b"], [2]], [[2], [1, "b"], [1, "a"]].sort
  assert_equal %w[c bb aaa], %w[aaa c bb].sort_by(&:size)
end

check "a comparison that contradicts itself loses nothing" do
  random = Random.new(1)
  assert_equal (1..100).to_a, (1..100).sort { random.rand(-1..1) }.sort
end

check "a comparison that fails is reported" do
  assert_raises(ArgumentError, /comparison of/) { [1, "a", 2].sort }
  assert_raises(ArgumentError, /comparison of/) { [1.0, Float::NAN].sort }
end

check "sums of Floats are compensated" do
  assert_equal [1.0, 1.0], [([0.1] * 10).sum, (1..10).sum { 0.1 }]
  assert_equal [3r / 2, "ab"], [[1, 1r / 2].sum, %w[a b].sum("")]
end
