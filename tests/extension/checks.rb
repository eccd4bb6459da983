# What tests/tools/scripts/extensions.rb runs once it has built probe.c.
require_relative "../ruby/check"
require "probe"
require "continuation"
require "timeout"

HELD = ["1".rjust(200, "0"), "held 0", "held 1", "held 2"].freeze

def collect
  GC.start(full_mark: false)
  Array.new(50) { "garbage #{_1}" * 30 }
  GC.start
end

check "what only C holds survives collections, in a running fiber and in a suspended one" do
  assert_equal HELD, Probe.hold { collect }
  fiber = Fiber.new { Probe.hold { Fiber.yield } }.tap(&:resume)
  collect
  assert_equal HELD, fiber.resume
  assert_equal ["registered"], Probe.registered
end

check "an old object keeps a young one, with or without write barriers" do
  boxes = [Probe::Plain.new, Probe::Guarded.new]
  2.times { collect }
  boxes.each { |box| box.item = "young" * 50 }
  collect
  assert_equal ["young" * 50] * 2, boxes.map(&:item)
end

check "dead objects' data is freed, and so are fibers that were left inside C" do
  before = Probe.count_freed
  [Probe::Plain, Probe::Guarded].each { |kind| 50.times { kind.new } }
  20.times { Fiber.new { Probe.ensuring([]) { Fiber.yield } }.resume }
  2.times { collect }
  assert Probe.count_freed - before >= 90
end

check "a loop in C that only allocates is collected" do
  before = GC.count
  assert_equal 1000, Probe.churn(GC.stress ? 100 : 20_000).size
  assert GC.count > before
end

check "a String's bytes are terminated, and what C wrote past the end is kept" do
  assert_equal "abcdé", Probe.fill_in_two_steps
  long = "x" * 1000
  assert_equal [16, 600, 1000, 3], ["y" * 16, long[0, 600], long, Rutile.share(+"abc")].map { Probe.c_length(_1) }
  assert_equal 999, Probe.c_length(long.chop! && long)
end

check "false is false in an Array's memory" do
  [3, 1000].each do |size|
    flags = Array.new(size, &:odd?)
    assert_equal Array.new(size, &:even?), Probe.negate_all(flags)
    assert_equal size / 2, Probe.count_false(flags)
    assert_equal 0, Probe.count_false(flags.fill(1))
    assert_equal 1, Probe.count_false(flags << false)
  end
end

check "every kind of early end runs rb_ensure" do
  log = []
  Probe.ensuring(log) { break }
  catch(:out) { Probe.ensuring(log) { throw :out } }
  assert_raises(Timeout::Error) { Timeout.timeout(0.01) { Probe.ensuring(log) { sleep } } }
  Thread.new { Probe.ensuring(log) { Thread.current.kill } }.join
  assert_equal [:ensured] * 4, log
end

check "a block in C yields and breaks" do
  seen = []
  assert_equal(-1, Probe.until_negative([1, 2, -1, 3]) { seen << _1 })
  assert_equal [1, 2], seen
end

check "a call without the GVL calls back, raises, and is interrupted" do
  assert_equal Thread.current, Probe.yield_from_pool { Thread.current }
  assert_raises(IOError) { Probe.yield_from_pool { raise IOError } }
  assert_raises(Timeout::Error) { Timeout.timeout(0.05) { Probe.block } }
  assert_equal false, Thread.new { Probe.block }.tap { sleep 0.02 }.kill.join.alive?
end

check "deep recursion raises, and so does a continuation into C that has returned" do
  assert_raises(SystemStackError) { Probe.recurse } unless GC.stress
  saved = nil
  Probe.hold { callcc { |continuation| saved = continuation } }
  assert_raises(RuntimeError, /has returned/) { saved.call }
end

check "each heap has its own statics and data, and keeps the program's changes" do
  2.times { Probe.next }
  Probe.define_singleton_method(:greeting) { "from Ruby" }
  heaps = Array.new(2) { Thread::Isolated.new { [Probe::SAMPLE.item, Probe.next, Probe.greeting, Probe.hold { GC.start }] } }
  assert_equal [[false, 1, "from Ruby", HELD]] * 2, heaps.map(&:value)
  assert_raises(TypeError, /cannot cross/) { Rutile::Channel.new(1) << Probe::Plain.new }
  $boxes = [Probe::Plain.new]
  assert_raises(TypeError, /another heap/) { Thread::Isolated.new { $boxes[0].item }.tap { _1.report_on_exception = false }.value }
end

check "a supervisor stops a heap that is inside C" do
  started, supervisor = Rutile::Channel.new(1), Rutile::Supervisor.new
  supervisor.add_child(->(channel) { Probe.hold { (channel << 1) && Probe.block } }, started)
  started.receive
  sleep 0.02
  supervisor.stop(0)
  assert_equal 3, Probe.next
end
