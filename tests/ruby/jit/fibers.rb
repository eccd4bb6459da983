require_relative "../check"

ROUNDS = 30_000

# Resumes from a hot loop, and gives the sum of what comes back.
def pull(fiber, rounds = ROUNDS)
  sum = 0
  rounds.times { |index| sum += fiber.resume(index) }
  sum
end

# A fiber that gives 1 each time, and now and then runs the block first.
def source(period = 997)
  Fiber.new do |index|
    loop do
      yield index if index % period == period - 1
      index = Fiber.yield(1)
    end
  end
end

check "values go both ways, and the resumer sees the variables that the fiber changed" do
  seen = total = 0
  echo = Fiber.new { |value| loop { value = Fiber.yield(seen = value + 1) } }
  ROUNDS.times { |index| total += echo.resume(index) - seen + 1 }
  assert_equal [ROUNDS, ROUNDS], [seen, total]
end

check "the fiber may collect, recurse, rescue and let other threads run" do
  deep = ->(depth) { depth == 0 ? 0 : deep.call(depth - 1) + 1 }
  [-> { GC.start }, -> { deep.call(500) }, -> { Integer("x", 10) rescue nil }, -> { Thread.new { 1 }.join }].each do |action|
    assert_equal ROUNDS, pull(source { action.call })
  end
end

check "it may yield from inside a built-in method, again and again" do
  key = Object.new
  key.define_singleton_method(:hash) { Fiber.yield(1).then { 0 } }
  fiber = Fiber.new do
    loop do
      { key => 1 }.size
      3.times { Fiber.yield(1) }
    end
  end
  assert_equal ROUNDS, pull(fiber)
end

check "it may transfer away and back" do
  fiber = nil
  other = Fiber.new { loop { fiber.transfer } }
  fiber = source(3) { other.transfer }
  assert_equal ROUNDS, pull(fiber)
end

check "its error or its end reaches the resumer" do
  assert_raises(IOError) { pull(source(ROUNDS - 1) { raise IOError }) }
  assert_raises(FiberError) { pull(Fiber.new { (ROUNDS - 2).times { Fiber.yield(1) } }) }
end

check "the resumer notices a method that the fiber has replaced" do
  counter = Class.new { def step = 1 }.new
  fiber = source(ROUNDS - 10) { counter.class.prepend(Module.new { def step = 2 }) }
  total = 0
  ROUNDS.times { |index| total += fiber.resume(index) * counter.step }
  assert_equal ROUNDS + 11, total
end

check "fibers may resume one another to a great depth" do
  chain = 3000.times.inject(source { nil }) { |inner, _| Fiber.new { |index| loop { index = Fiber.yield(inner.resume(index)) } } }
  assert_equal 30, pull(chain, 30)
end
