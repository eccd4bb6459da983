require_relative "../check"
require "timeout"

# Each place runs its block inside a built-in method that has called back into Ruby.
PLACES = {
  sort: ->(&inside) { [2, 1].sort { |a, b| inside.call; a <=> b } },
  gsub: ->(&inside) { "a".gsub(/a/) { inside.call } },
  hash: ->(&inside) { { Class.new { define_method(:hash) { inside.call; 1 } }.new => 1 } },
  to_s: ->(&inside) { [Class.new { define_method(:to_s) { inside.call; "" } }.new].join },
  const_missing: ->(&inside) { Module.new { define_singleton_method(:const_missing) { |_| inside.call } }::Absent },
  nested_fiber: ->(&inside) { Fiber.new { [2, 1].sort { |a, b| Fiber.new(&inside).resume; a <=> b } }.resume }
}.freeze

def parked(thread)
  Thread.pass until thread.stop?
  thread
end

PLACES.each do |name, place|
  check "threads park inside #{name}, and wake in any order" do
    gates = Array.new(3) { Queue.new }
    threads = gates.map { |gate| parked(Thread.new { got = nil; place.call { got = gate.pop }; got }) }
    GC.start
    assert_equal %w[1 0 2], ([1, 0, 2].map { |index| gates[index] << index.to_s; threads[index].value })
  end

  check "a kill unwinds #{name}" do
    log = []
    thread = Thread.new do
      place.call { begin sleep; ensure log << :inner; end }
    ensure
      log << :outer
    end
    parked(thread).kill.join
    assert_equal %i[inner outer], log
  end

  check "a timeout ends a wait and a loop inside #{name}" do
    assert_raises(Timeout::Error) { Timeout.timeout(0.005) { place.call { sleep } } }
    assert_raises(Timeout::Error) { Timeout.timeout(0.005) { place.call { loop { nil } } } }
  end
end

check "runaway recursion is rescuable in a thread and in a fiber" do
  dive = ->(depth) { dive.call(depth + 1) }
  assert_equal SystemStackError, Thread.new { begin dive.call(0); rescue SystemStackError => error; error.class; end }.value
  assert_raises(SystemStackError) { Fiber.new { dive.call(0) }.resume }
end
