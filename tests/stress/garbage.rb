# Makes garbage of many kinds, cycles included, and checks that what survives a collection does not grow.
def live_bytes
  2.times { GC.start }
  GC.stat(:old_bytes)
end

KINDS = {
  cycles: -> { (ring = []) << { back: ring, text: "x" * 200 } },
  closures: -> { (own = -> { own }) && binding },
  classes: -> { Class.new { define_method(:itself) { self } }.new.itself },
  singletons: -> { Object.new.then { |object| object.define_singleton_method(:me) { object } } },
  evals: -> { eval("[1].map { |n| n + 1 }") },
  symbols: -> { :"name_#{NUMBERS.next}" },
  fresh_names: -> { Class.new.class_eval("def name_#{NUMBERS.next} = 1", __FILE__, __LINE__) },
  fibers: -> { Fiber.new { Fiber.yield }.resume },
  fibers_in_builtins: -> { Fiber.new { [2, 1].sort { Fiber.yield } }.resume },
  threads: -> { Thread.new { Thread.current[:own] = Thread.current }.join },
  timeouts: -> { QUEUE.pop(timeout: 0.000001) },
  exceptions: -> { Integer("x") rescue $! },
  channels: -> { Channel.new(1) << [1] },
  tokens: -> { Cancellation::Source.new(ROOT.token).token.guard { nil } }
}.freeze
NUMBERS = (1..).each
QUEUE = Queue.new
ROOT = Cancellation::Source.new

KINDS.each do |kind, make|
  200.times { make.call }
  before = live_bytes
  4000.times { make.call }
  growth = live_bytes - before
  raise "#{kind}: #{growth} bytes survived" if growth > 32_000
end
