require_relative "../check"

check "subclasses stays right as classes come and go" do
  base = Class.new
  first = Class.new(base)
  assert_equal [first], base.subclasses
  second = Class.new(base)
  base.new.singleton_class
  assert_equal [second, first], base.subclasses
  100.times { Class.new(first) }
  GC.start
  assert_equal [[], [first, second].to_set], [Class.new(base).subclasses, (base.subclasses & [first, second]).to_set]
end
