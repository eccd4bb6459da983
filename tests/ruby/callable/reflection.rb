require_relative "../check"

class Sample
  def every(a, b = 1, *c, d:, e: 2, **f, &g) = [a, d, b, c, e, f, g].first(2)
  def respond_to_missing?(name, _) = name == :ghost
  def method_missing(name, *args) = name == :ghost ? args : super
end

check "a Method describes and calls its method" do
  every = Sample.new.method(:every)
  assert_equal [-3, Sample, [__FILE__, 4]], [every.arity, every.owner, every.source_location]
  assert_equal %i[req opt rest keyreq key keyrest block], every.parameters.map(&:first)
  assert_equal [[1, 2]] * 2, [every.to_proc.call(1, d: 2), every.unbind.bind_call(Sample.new, 1, d: 2)]
  assert_equal [1], Sample.new.method(:ghost).call(1)
  assert_raises(TypeError, "bind argument must be an instance of Sample") { every.unbind.bind(1) }
end

check "a lambda is strict, and a proc is not" do
  assert_equal [[1, nil], 0, -1], [proc { |a, b| [a, b] }.call(1), proc { |a = 1| a }.arity, ->(a = 1) { a }.arity]
  assert_raises(ArgumentError, "wrong number of arguments (given 1, expected 2)") { ->(a, b) { a + b }.call(1) }
end

check "currying and composing" do
  add = ->(a, b, c) { a + b + c }
  assert_equal [6, "6"], [add.curry[1][2, 3], (add >> :to_s.to_proc).call(1, 2, 3)]
end

check "a lambda is located at its opening brace" do
  _, line = ->(_first,
               _second) {}.source_location
  assert_equal __LINE__ - 1, line
end
