require_relative "../check"

check "set algebra" do
  set = Set[1, 2, 3]
  assert_equal [Set[2, 3], Set[1, 2, 3, 4], Set[1], Set[1, 4]], [set & [2, 3, 4], set | [4], set - [2, 3], set ^ [2, 3, 4]]
  assert Set[1] < set
  assert_equal nil, Set[9] <=> set
end

check "a copy has its own members" do
  set = Set["a"]
  set.dup << "b"
  assert_equal 'Set["a"]', set.inspect
  assert_raises(FrozenError) { set.freeze << "c" }
end

check "nothing new may join during iteration" do
  set = Set[1]
  assert_raises(RuntimeError) { set.each { set << 2 } }
end

check "divide groups by a relation" do
  assert_equal [Set[1, 2], Set[4]], Set[1, 2, 4].divide { |a, b| (a - b).abs == 1 }.to_a
end

check "merge follows an Array that a member's hash changes" do
  list = [Object.new, 1, 2]
  list[0].define_singleton_method(:hash) { list.pop.then { 0 } }
  assert !Set.new.merge(list).include?(2)
end
