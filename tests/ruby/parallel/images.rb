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
end

check "locks and queues arrive as the heap's own" do
  assert_equal [false, 3, :queued], (isolated { [LOCK.locked?, JOBS.max, JOBS.pop] })
  assert_equal [true, 1], [LOCK.locked?, JOBS.size]
end

CLOSED_JOBS = (Queue.new << 1).close

check "a closed queue arrives closed" do
  assert_equal [true, 1, nil], (isolated { [CLOSED_JOBS.closed?, CLOSED_JOBS.pop, CLOSED_JOBS.pop] })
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
NOTES = ObjectSpace::WeakKeyMap.new
KEPT = [Object.new]

check "a weak map keeps the entries whose objects the new heap has too" do
  local = Object.new
  REGISTRY[Kernel] = KEPT[0]
  REGISTRY[KEPT[0]] = :kept
  REGISTRY[local] = :local
  NOTES[KEPT[0]] = "kept"
  NOTES[local] = "local"
  assert_equal [2, true, :kept, "kept"], (isolated { GC.start; [REGISTRY.size, REGISTRY[Kernel].equal?(KEPT[0]), REGISTRY[KEPT[0]], NOTES[KEPT[0]]] })
  KEPT << local
  assert_equal [:local, "local"], (isolated { isolated { [REGISTRY[KEPT[1]], NOTES[KEPT[1]]] } })
  assert_equal 0, (Channel.new(1) << REGISTRY).receive.size
end

check "objects keep their ids, and new ones get others" do
  KEPT << Object.new
  isolated { nil }
  ids = -> { [*KEPT, Greeter, Comparable, self].map(&:object_id) }
  known = ids.call
  assert_equal [known, known], [Thread.new(ids).value, isolated(ids) { |own| Thread.new(own).value }]
  assert_equal [], known & (isolated { Array.new(100) { Object.new.object_id } })
end

check "Thread.ignore_deadlock arrives" do
  Thread.ignore_deadlock = true
  assert(isolated { Thread.ignore_deadlock })
ensure
  Thread.ignore_deadlock = false
end

class Chain
  class << self
    attr_accessor :head
  end

  Link = Struct.new(:value, :rest)
  @head = 200.times.inject(nil) { |rest, value| Link.new(value, rest) }

  def self.links = Enumerator.produce(head, &:rest).take_while(&:itself)
end

check "any run of writes, definitions and collections reaches the next heap" do
  random = Random.new(1)
  steps = [-> { Chain.links.sample(random:).value = [random.rand(100).to_s] }, -> { Chain.head = Chain::Link.new(0, Chain.head) },
           -> { Chain.links.sample(random:).then { it.rest = it.rest&.rest } }, -> { $tail = Chain.links.last }, -> { count += 1 },
           -> { @picked = Chain.links.sample(random:) }, -> { Chain.links.sample(random:).extend(Comparable) }, -> { Class.new },
           -> { Chain.class_variable_set(:@@note, "n" * random.rand(5)) }, -> { GC.start }, -> { GC.start(full_mark: false) }]
  view = lambda do
    links = Chain.links
    [links.map { [it.value, it.is_a?(Comparable)] }, [$tail, @picked].map { |one| links.index { it.equal?(one) } },
     Chain.class_variables.map { Chain.class_variable_get(it) }, COUNTERS[1].call]
  end
  (GC.stress ? 15 : 150).times do
    steps.sample(2, random:).each(&:call)
    assert_equal view.call, Thread.new(view).value
  end
end

check "a heap that has started is not changed by later writes" do
  gate = Channel.new(0)
  SETTINGS[:list] = [:before]
  $mode = :before
  waiting = Thread::Isolated.new(gate) { |own| own.receive && [SETTINGS[:list], $mode] }
  SETTINGS[:list] << :after
  $mode = :after
  assert_equal [%i[before after], :after], (isolated { [SETTINGS[:list], $mode] })
  gate << true
  assert_equal [[:before], :before], waiting.value
end

check "a new heap has its own line number and default generator" do
  File.foreach(__FILE__).first(3)
  srand(7)
  number, seed = isolated { [$., Random.seed] }
  assert_equal [0, 3, 7], [number, $., Random.seed]
  assert seed != 7
end
