require_relative "../check"

check "assert_equal tells numbers of different classes apart, at any depth" do
  [[1, 1.0], [1, 1r], [0.5, 1r / 2], [-1, Complex(-1, 0)], [2**70, 2.0**70]].each do |expected, actual|
    assert_raises(CheckFailed) { assert_equal expected, actual }
    assert_raises(CheckFailed) { assert_equal [0, [expected]], [0, [actual]] }
    assert_raises(CheckFailed) { assert_equal({ key: [{ inner: expected }] }, { key: [{ inner: actual }] }) }
    assert_raises(CheckFailed) { assert_equal({ expected => 0 }, { actual => 0 }) }
  end
end

check "assert_equal accepts equal values, also in another order or with cycles" do
  assert_equal({ a: 1, b: [2.0, 2**70] }, { b: [2.0, 2**70], a: 1 })
  left, right = Array.new(2) { [1].tap { it << it } }
  assert_equal left, right
  assert_equal left, [1, right]
  assert_equal left, [1].tap { it << [1, it] }
end
