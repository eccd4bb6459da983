# rubocop:disable Lint/UselessAssignment, Lint/RedundantSplatExpansion -- odd syntax is what is tested here
require_relative "../check"

check "an operand keeps its value when a later one assigns the local" do
  a = 1
  assert_equal 11, a + (a = 10)
  bump = -> { a += 1 }
  assert_equal 21, a + bump.call
  a += (a = 100)
  assert_equal 111, a
end

check "an assignment inside a heredoc counts as part of its expression" do
  a = "x"
  joined = a + <<~TEXT
    #{a = 'y'}
  TEXT
  assert_equal "xy\n", joined
end

check "a local is not overwritten before its new value is complete" do
  a = 1
  a = [2, *a, a]
  assert_equal [2, 1, 1], a
  a = nil || a
  assert_equal [2, 1, 1], a
  seen = nil
  a = begin 5 ensure seen = a end
  assert_equal [[2, 1, 1], 5], [seen, a]
end

check "multiple assignment evaluates receivers first, then values" do
  log = []
  list = [0, 0]
  (log << :left; list)[0], list[1] = (log << :right; 1), 2
  assert_equal [%i[left right], [1, 2]], [log, list]
  a, (b, *c), d = 1, [2, 3, 4], 5
  a, d = d, a
  assert_equal [5, 2, [3, 4], 1], [a, b, c, d]
end

check "a splat is spread before a later argument changes it" do
  def collect(*args) = args
  list = [1, nil]
  assert_equal [1, nil], collect(*list, &list.pop)
end

check "an index assignment gives its right side" do
  sink = Object.new
  sink.define_singleton_method(:[]=) { |*| :ignored }
  assert_equal 3, (sink[*[1, 2]] = 3)
end
# rubocop:enable Lint/UselessAssignment, Lint/RedundantSplatExpansion
