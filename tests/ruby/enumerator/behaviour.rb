require_relative "../check"

check "next, peek and rewind walk an enumerator from outside" do
  letters = %w[a b].each_with_index
  assert_equal [["a", 0], ["b", 1], ["b", 1]], [letters.next, letters.peek, letters.next]
  assert_equal %w[a b], assert_raises(StopIteration) { letters.next }.result
  assert_raises(StopIteration) { letters.peek }
  assert_equal ["a", 0], letters.rewind.next
end

check "an enumerator starts again after an error" do
  failing = Enumerator.new { |out| out << 1 and raise "broken" }
  failing.next
  assert_raises(RuntimeError, "broken") { failing.next }
  assert_equal 1, failing.next
end

check "feed supplies the block's value" do
  mapping = [1].map
  mapping.next
  mapping.feed(:fed)
  assert_equal [:fed], assert_raises(StopIteration) { mapping.next }.result
end

check "a lazy pipeline pulls no more than it needs, and can run twice" do
  pulled = 0
  squares = (1..).lazy.map { pulled += 1 and it * it }.select(&:even?).take(2)
  assert_equal [[4, 16], 4], [squares.to_a, pulled]
  assert_equal [4, 16], squares.force
end

check "sizes are known without running" do
  assert_equal [4, 6, Float::INFINITY], [(1..10).each_slice(3).size, Enumerator.product(1..2, 1..3).size, [1].cycle.size]
end

check "produce and chains" do
  assert_equal [1, 2, 4], Enumerator.produce(1) { it * 2 }.first(3)
  assert_equal [1, 2, 3], ([1].each + (2..3)).to_a
  assert_equal "#<Enumerator: [1]:each_slice(2)>", [1].each_slice(2).inspect
end

check "an allocated generator or yielder is refused" do
  assert_raises(ArgumentError, "uninitialized generator") { Enumerator::Generator.allocate.first }
  assert_raises(ArgumentError, "uninitialized yielder") { Enumerator::Yielder.allocate << 1 }
end

check "the block that gives an enumerator's size keeps its own self" do
  assert_equal self, [1].to_enum { self }.size
end
