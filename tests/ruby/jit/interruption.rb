require_relative "fixtures/hot"
require "continuation"
require "timeout"

module Spinning
  def self.count(limit, log)
    steps = 0
    (1..limit).each { steps += 1 }
  ensure
    log << steps
  end

  def self.recurse(depth) = depth < 2 ? depth : recurse(depth - 1) + recurse(depth - 2)
end
heat { Spinning.count(3, []) && Spinning.recurse(3) }

check "a compiled loop is preempted and killed, and its ensure sees its locals" do
  log = []
  spinner = Thread.new { Spinning.count(2**60, log) }
  sleep 0.03
  assert_equal ["Range#each", "Spinning.count"], spinner.backtrace_locations.map(&:label) & ["Range#each", "Spinning.count"]
  spinner.kill.join
  assert log[0] > 0
end

check "a compiled recursion times out" do
  assert_raises(Timeout::Error) { Timeout.timeout(0.03) { Spinning.recurse(100) } }
end

check "a runaway recursion overflows, and can be rescued" do
  def descend(depth, limit) = depth == limit ? 0 : 1 + descend(depth + 1, limit)
  heat { descend(0, 3) }
  assert_raises(SystemStackError) { descend(0, -1) }
  assert_equal 9000, descend(0, 9000)
end

check "a fiber is suspended inside inlined frames" do
  numbers = Fiber.new { 3000.times { |outer| 2.times { |inner| Fiber.yield(outer * 0.5 + inner) } } }
  assert_equal 4_501_500.0, (6000.times.sum { numbers.resume })
end

check "a continuation re-enters a compiled loop" do
  def sum_marking(mark, saved)
    total = index = 0
    while (index += 1) <= 5
      callcc { |here| saved << here } if index == mark
      total += index
    end
    total
  end
  heat { sum_marking(0, nil) }
  totals = []
  saved = []
  totals << sum_marking(3, saved)
  saved.pop&.call
  assert_equal [15, 21], totals
end

check "a supervisor stops a compiled loop in another heap" do
  def spin_forever(ready)
    count = 0
    loop { ready.send(true) if (count += 1) == 300_000 }
  end
  ready = Channel.new(1)
  supervisor = Supervisor.new
  supervisor.add_child(method(:spin_forever), ready)
  assert ready.receive
  Timeout.timeout(30) { supervisor.stop(0) }
end
