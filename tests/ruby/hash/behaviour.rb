require_relative "../check"

check "defaults serve [] but not fetch" do
  squares = Hash.new { |hash, key| hash[key] = key * key }
  assert_equal [9, [3]], [squares[3], squares.keys]
  assert_equal 4, assert_raises(KeyError, "key not found: 4") { squares.fetch(4) }.key
end

check "iteration allows deleting but not adding, and ends on a break" do
  hash = { a: 1, b: 2, c: 3 }
  hash.each { |key, _value| hash.delete(:b) if key == :a }
  assert_raises(RuntimeError) { hash.each { hash[:new] = 1 } }
  hash.each { |key, _value| break if key == :a }
  hash[:d] = 4
  assert_equal %i[a c d], hash.keys
end

check "equality and hash codes ignore order" do
  assert_equal({ a: 1, b: [2] }, { b: [2], a: 1 })
  assert_equal({ a: 1, b: [2] }.hash, { b: [2], a: 1 }.hash)
end

check "transform_keys! can swap keys" do
  assert_equal({ b: 1, a: 2 }, { a: 1, b: 2 }.transform_keys!(a: :b, b: :a))
end

check "merge asks the block about conflicts" do
  assert_equal({ a: 3, b: 4 }, { a: 1 }.merge({ a: 2 }, { b: 4 }) { |_key, old, new| old + new })
end

check "inspect quotes the Symbols that need it" do
  assert_equal '{a?: 1, "a=": 2, "+": 3, "s" => nil}', { a?: 1, "a=": 2, "+": 3, "s" => nil }.inspect
end

check "both zeros of Float are one key, except by identity" do
  assert_equal [{ 0.0 => 2 }, [0.0]], [[0.0, -0.0].tally, [0.0, -0.0].uniq]
  assert_equal nil, { 0.0 => 1 }.compare_by_identity[-0.0]
end

check "merge keeps the receiver's instance variables" do
  tagged = {a: 1}
  tagged.instance_variable_set(:@tag, 7)
  assert_equal 7, tagged.merge(b: 2).instance_variable_get(:@tag)
end

check "inspect quotes only the labels that need it, and survives cycles and depth" do
  hash = { a: 1, "b c": 2, "d=": 3, e?: 4, "f" => [] }
  hash["f"] << hash
  assert_equal '{a: 1, "b c": 2, "d=": 3, e?: 4, "f" => [{...}]}', hash.inspect
  assert_raises(SystemStackError) { (1..200_000).inject([]) { |inner, _| [{ inner: }] }.inspect }
end
