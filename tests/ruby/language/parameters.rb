# rubocop:disable Lint/UnusedBlockArgument -- odd syntax is what is tested here
require_relative "../check"

class Base
  def take(*args, **keywords) = [args, keywords, block_given? && yield]
end

class Derived < Base
  def take(a, b = a + 1, *rest, last, key: 5, **others)
    a = :changed
    super
  end

  def forward(...) = take(0, ...)
end

check "a bare super passes the parameters as they now are" do
  assert_equal [[:changed, 2, 9], { key: 5 }, false], Derived.new.take(1, 9)
  assert_equal [[:changed, 2, 3, 4], { key: 6, x: 7 }, :block], Derived.new.take(1, 2, 3, 4, key: 6, x: 7) { :block }
end

check "... forwards everything" do
  assert_equal [[:changed, 1, 8], { key: 1 }, 2], Derived.new.forward(8, key: 1) { 2 }
end

check "a block spreads a lone Array only if it takes several values" do
  assert_equal [1, 2], proc { |a| a }.call([1, 2])
  assert_equal 1, proc { |a,| a }.call([1, 2])
  assert_equal [1, 2], proc { |a, key: 0| a }.call([1, 2])
  assert_equal 2, proc { _2 }.call([1, 2])
  assert_equal [1, 2, 3], proc { |(a, b), c| [a, b, c] }.call([[1, 2], 3])
end

check "for shares its variables with the scope around it" do
  for a, *b in [[1, 2, 3]] do c = a end
  assert_equal [1, [2, 3], 1], [a, b, c]
end

check "very long literals and argument lists" do
  numbers = (1..1000).to_a
  assert_equal numbers, eval("[#{numbers.join(',')}]")
  assert_equal numbers, eval("Base.new.take(#{numbers.join(',')})").first
  assert_equal numbers, eval("{#{numbers.map { "#{it} => 0" }.join(',')}}").keys
end
# rubocop:enable Lint/UnusedBlockArgument
