require_relative "../check"

def isolated(*arguments, &) = Thread::Isolated.new(*arguments, &).value

SETTINGS = { list: [1], text: +"a", point: Struct.new(:x).new(1) }
JOBS = SizedQueue.new(3) << :queued
LOCK = Mutex.new.lock
count = 0
COUNTERS = [-> { count += 1 }, -> { count }].freeze

class Greeter
  greeting = +"hello"
  define_method(:greet) { greeting }
  stream = File.open(File::NULL)
  define_method(:stream) { stream }
end

check "every change to a constant's value reaches the next heap" do
  changes = [-> { SETTINGS[:list] << 2 }, -> { SETTINGS[:text] << "b" }, -> { SETTINGS[:point].x = 5 }, -> { SETTINGS[:new] = 1 },
             -> { SETTINGS[:list][0] = 9 }, -> { SETTINGS.default = 3 }, -> { SETTINGS[:list].freeze }]
  changes.each do |change|
    isolated { SETTINGS }
    change.call
    copy = isolated { SETTINGS }
    assert_equal [SETTINGS, SETTINGS.default, SETTINGS[:list].frozen?], [copy, copy.default, copy[:list].frozen?]
  end
end

check "closures come with their variables, shared among them and current" do
  assert_equal [1, 1], (isolated { COUNTERS.map(&:call) })
  count = 10
  assert_equal [11, 11], (isolated { COUNTERS.map(&:call) })
  assert_equal 10, count
  assert_equal "hello", (isolated { Greeter.new.greet })
  assert_raises(TypeError, /File cannot cross/) { isolated { Greeter.new.stream } }
end

check "locks and queues arrive as the heap's own" do
  assert_equal [false, 3, :queued], (isolated { [LOCK.locked?, JOBS.max, JOBS.pop] })
  assert_equal [true, 1], [LOCK.locked?, JOBS.size]
end

check "a heap can start another, with its own changes" do
  assert_equal "ab!", (isolated { SETTINGS[:text] << "!"; isolated { SETTINGS[:text] } })
end

check "the parent's exit handlers and traps stay with it" do
  previous = trap("USR2") { nil }
  assert_equal "DEFAULT", (isolated { trap("USR2", "DEFAULT") })
ensure
  trap("USR2", previous)
end

check "each heap has a TOPLEVEL_BINDING of its own" do
  seen = Thread::Isolated.new do
    TOPLEVEL_BINDING.local_variable_set(:only_here, 1)
    GC.start
    TOPLEVEL_BINDING.eval("[only_here, to_s]")
  end
  assert_equal [[1, "main"], false], [seen.value, TOPLEVEL_BINDING.local_variable_defined?(:only_here)]
end

REGISTRY = ObjectSpace::WeakMap.new

check "a WeakMap arrives empty, and works" do
  REGISTRY[Kernel] = Comparable
  seen = Thread::Isolated.new { [REGISTRY.size, (REGISTRY[Kernel] = Math) && REGISTRY.to_a] }.value
  assert_equal [[0, [[Kernel, Math]]], Comparable], [seen, REGISTRY[Kernel]]
end

class Plugins
  def self.reset = @@known = [:built_in]
  def self.setting(name) = class_variable_set(:"@@#{name}", :default)
  def self.state = [@@known, @@mode]

  reset
  setting :mode
end

check "a class variable travels if the class's body set it through a method" do
  Plugins.class_variable_set(:@@mode, :later)
  assert_equal [[:built_in], :default], (isolated { Plugins.state })
end

$LOAD_PATH << "#{__dir__}/fixtures"
require "lazy_pool"
OWN_POOL = LazyPool.new

check "a library's object that has started threads arrives as it was when loaded" do
  [LazyPool::SHARED, OWN_POOL].each { |pool| assert_equal(2, pool.run { 1 + 1 }) }
  LazyPool::SHARED.settings[:mode] = :changed
  assert_equal [0, 4, :changed], (isolated { LazyPool::SHARED.then { |pool| [pool.size, pool.run { 2 + 2 }, pool.settings[:mode]] } })
  assert_equal 1, LazyPool::SHARED.size
  assert_raises(NameError, /Thread cannot cross/) { isolated { OWN_POOL } }
  assert_raises(TypeError, /Thread cannot cross/) { isolated(LazyPool::SHARED) { |pool| pool.size } }
end

check "a new heap has its own line number and default generator" do
  File.foreach(__FILE__).first(3)
  srand(7)
  number, seed = isolated { [$., Random.seed] }
  assert_equal [0, 3, 7], [number, $., Random.seed]
  assert seed != 7
end
