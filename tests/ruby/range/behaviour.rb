require_relative "../check"

check "=== compares with the bounds, and include? walks Strings" do
  assert ("a".."z") === "mm"
  assert !("a".."z").include?("mm")
  assert (1..).cover?(2...9)
  assert !(1...3).overlap?(3..4)
end

check "huge Ranges are measured without walking" do
  range = 1..10**20
  assert_equal [10**20, 10**20 * (10**20 + 1) / 2, [10**20], [1, 10**20]], [range.size, range.sum, range.last(1), range.minmax]
end

check "step works on numbers, Strings and anything with +" do
  assert_equal [[1, 4, 7], [0.0, 0.5], %w[a c e]], [(1...10).step(3).to_a, (0.0...1).step(0.5).to_a, ("a".."e").step(2).to_a]
  assert_equal 3, (Time.at(0)..Time.at(120)).step(60).count
end

check "bsearch finds Integers, Floats and unbounded answers" do
  assert_equal [32, 1.5, 1001], [(0..100).bsearch { it * it > 1000 }, (0.0..).bsearch { it >= 1.5 }, (0..).bsearch { it > 1000 }]
end

check "what has no successor cannot be walked" do
  assert_raises(TypeError, "can't iterate from Float") { (0.5..2).to_a }
  assert_raises(RangeError) { (1..).to_a }
end

check "more elements than an Array can hold are refused at once" do
  assert_raises(ArgumentError, "array size too big") { (..3).last((2**63) - 1) }
  assert_equal [[2, 3], []], [(2..3).last((2**63) - 1), (3..1).last(2)]
end
