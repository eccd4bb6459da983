# `case` with many literals, which may skip its tests.
require_relative "../check"

def dense(value)
  case value
  when -1, 0 then :small
  when 1 then :one
  when 2, 3, 5 then :prime
  when 7 then nil
  when 4..9 then :range
  else :other
  end
end

def sparse(value)
  case value
  when :a, :b then 1
  when nil then 2
  when false, true then 3
  when 1_000_000, -70, :c then 4
  when 2**40, 1_099_511_627_777 then 5
  when "text" then 6
  end
end

# Its methods run often enough to be compiled, for the first inputs alone.
def answers(method, inputs) = inputs.each_slice(4).flat_map { |some| some.map { |input| Array.new(400) { send(method, input) }.uniq } }.flatten(1)

check "each literal finds its clause, and other values go through the tests" do
  like_three = Object.new.tap { it.define_singleton_method(:==) { |other| other == 3 } }
  assert_equal [:small, :small, :one, :prime, :range, :prime, nil, :other, :other, :other, :one, :prime, :prime, :other],
               answers(:dense, [-1, 0, 1, 2, 4, 5, 7, 10, -2, :a, 1.0, 2r, like_three, 2**32 + 1])
  assert_equal [1, 1, 2, 3, 3, 4, 4, 4, 5, 5, 6, nil, nil, 4],
               answers(:sparse, [:a, :b, nil, false, true, 1_000_000, -70, :c, 2**40, 2**40 + 1, "text", :d, 0, -70.0])
end

check "a redefined === is called" do
  Symbol.prepend(Module.new { def ===(other) = other == :anything || super })
  assert_equal [1, 4], answers(:sparse, [:anything, :c])
end
