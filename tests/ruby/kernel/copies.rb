require_relative "../check"

check "clone keeps the singleton class and frozen state, and dup neither" do
  original = Object.new
  original.instance_variable_set(:@a, 1)
  def original.special = 2
  original.freeze
  twin = original.clone
  assert_equal [1, 2, true], [twin.instance_variable_get(:@a), twin.special, twin.frozen?]
  copy = original.dup
  assert_equal [[:@a], false, false], [copy.instance_variables, copy.respond_to?(:special), copy.frozen?]
  assert !original.clone(freeze: false).frozen?
end

check "a copy of a class is independent" do
  original = Class.new { def value = 1 }
  copy = original.dup
  original.define_method(:value) { 2 }
  assert_equal 1, copy.new.value
end

check "the core's own variables stay hidden" do
  assert_equal [], RuntimeError.new("x").instance_variables + method(:p).instance_variables
end

check "a copy of a weak map shares nothing with it" do
  [ObjectSpace::WeakMap, ObjectSpace::WeakKeyMap].each do |kind|
    map = kind.new
    map[self] = 1
    map.dup[self] = 2
    assert_equal 1, map[self]
  end
end
