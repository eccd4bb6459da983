# rubocop:disable Lint/UselessAssignment, Lint/FlipFlop -- odd syntax is what is tested here
require_relative "../check"

check "defined? names what it finds" do
  local = 1
  found = [defined?(local), defined?(puts), defined?(String), defined?(local = 2), defined?(1 && 2)]
  assert_equal ["local-variable", "method", "constant", "assignment", "expression"], found
  assert_equal [nil] * 4, [defined?(nothing), defined?(@unset), defined?(String::Nope), defined?(1.puts)]
end

check "defined? evaluates a receiver once, and swallows its error" do
  log = []
  assert_equal "method", defined?(log.push(1).first.succ)
  assert_equal [1], log
  assert_equal nil, defined?(Integer("x").succ)
end

check "a flip-flop remembers its state between calls of a block" do
  assert_equal [2, 3, 4], (1..6).select { true if (it == 2)..(it == 4) }
end

check "a condition calls a redefined !" do
  contrary = Object.new
  def contrary.! = true
  assert(if !contrary then true else false end)
end
# rubocop:enable Lint/UselessAssignment, Lint/FlipFlop

check "defined? finds no private method through self" do
  assert_equal ["method", nil], [defined?(puts), defined?(self.puts)]
end
