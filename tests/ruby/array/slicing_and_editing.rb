require_relative "../check"

check "slices are clamped, and nil past the end" do
  list = [1, 2, 3]
  assert_equal [[2, 3], [], nil, nil, [3, 1]], [list[1..], list[3, 1], list[4, 1], list[-4..], list[(2..0).step(-2)]]
end

check "assignment pads and splices" do
  list = [1]
  list[3, 0] = [4, 5]
  list[0..1] = :a
  assert_equal [:a, nil, 4, 5], list
  assert_raises(IndexError, "index -9 too small for array; minimum: -4") { list[-9] = 0 }
end

check "impossible sizes are refused" do
  assert_raises(ArgumentError, "array size too big") { Array.new(2**62) }
  assert_raises(ArgumentError, "argument too big") { [1] * 2**62 }
  assert_raises(IndexError) { [][2**61] = 1 }
end

check "a block may shrink the receiver" do
  list = [1, 2, 3, 4]
  assert_equal [1, 2], list.map { |item| list.pop && item }
end

check "an interrupted reject! keeps what it has not judged" do
  list = [1, 2, 3, 4]
  list.reject! { |item| item == 3 ? break : item.odd? }
  assert_equal [2, 3, 4], list
end

check "set operations use eql? at any size" do
  assert_equal [1.0], [1, 1.0] - [1]
  assert_equal (20...40).to_a, (0...40).to_a & (20...60).to_a
  assert_equal [1, 2, 3], [1, 2, 1] | [3, 2]
end

check "an Array may contain itself" do
  list = [1]
  list << list
  assert_equal "[1, [...]]", list.inspect
  assert_equal list.hash, [1, list].hash
  assert list == [1, list]
  assert_raises(ArgumentError) { list.flatten }
  assert_raises(ArgumentError) { list.join }
end

check "combinations come in order" do
  assert_equal [[1, 2], [1, 3], [2, 1], [2, 3], [3, 1], [3, 2]], [1, 2, 3].permutation(2).to_a
  assert_equal [[1, 1], [1, 2], [2, 2]], [1, 2].repeated_combination(2).to_a
  assert_equal [[1, 3], [2, 3]], [1, 2].product([3])
end

check "a recursive array is not flattened to a huge depth" do
  cycle = []
  assert_raises(RangeError) { (cycle << cycle).flatten(2**62) }
end
