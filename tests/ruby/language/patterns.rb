require_relative "../check"

def classify(value)
  case value
  in [] then :empty
  in [Integer => only] if only > 0 then :positive
  in [*, :needle, after, *] then after
  in { name: String => name, **nil } then name
  in { name:, **rest } then [name, rest]
  in 1..3 | nil then :small
  end
end

check "each kind of pattern" do
  values = [[], [1], [0, :needle, :next, 0], { name: "a" }, { name: 1, age: 2 }, nil]
  assert_equal [:empty, :positive, :next, "a", [1, { age: 2 }], :small], values.map { classify(it) }
  assert_raises(NoMatchingPatternError, "[-1]") { classify([-1]) }
end

check "a lone pattern says why it failed" do
  assert_raises(NoMatchingPatternError, "[1]: [1] length mismatch (given 1, expected 2+)") { [1] => [_, _, *] }
  error = assert_raises(NoMatchingPatternKeyError, "{b: 1}: key not found: :a") { { b: 1 } => { a: } }
  assert_equal :a, error.key
end

check "deconstruct is called once for all clauses" do
  calls = 0
  subject = Object.new
  subject.define_singleton_method(:deconstruct) { [calls += 1] }
  case subject
  in [0] then nil
  in [1] then nil
  end
  assert_equal 1, calls
end

check "a lone ** matches any Hash, and **nil only an empty one" do
  assert_equal [true, false], [({ a: 1 } in { ** }), ({ a: 1 } in { **nil })]
end
