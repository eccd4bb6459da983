require_relative "../check"
require "timeout"

LOADING = []

# Yields the path of a new file that calls `inside` and then defines a constant, and the module that gets the constant.
def with_file_calling(inside)
  index = (LOADING << [inside, Module.new]).size - 1
  path = "#{ENV.fetch('TMPDIR', '/tmp')}/odd-places-#{Process.pid}-#{index}.rb"
  File.write(path, "LOADING[#{index}].then { |inside, home| inside.call; home.const_set(:Loaded, true) }")
  yield path, LOADING[index].last
ensure
  File.unlink(path) if path && File.exist?(path)
end

# Each place runs its block inside a built-in method that has called back into Ruby.
PLACES = {
  sort: ->(&inside) { [2, 1].sort { |a, b| inside.call; a <=> b } },
  gsub: ->(&inside) { "a".gsub(/a/) { inside.call } },
  hash: ->(&inside) { { Class.new { define_method(:hash) { inside.call; 1 } }.new => 1 } },
  to_s: ->(&inside) { [Class.new { define_method(:to_s) { inside.call; "" } }.new].join },
  const_missing: ->(&inside) { Module.new { define_singleton_method(:const_missing) { |_| inside.call } }::Absent },
  require: ->(&inside) { with_file_calling(inside) { |path| require path } },
  autoload: ->(&inside) { with_file_calling(inside) { |path, home| home.autoload(:Loaded, path) || home::Loaded } },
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

check "a second thread waits for a require, and takes it over when the first is killed" do
  gate = Queue.new
  with_file_calling(-> { gate.pop }) do |path, home|
    first, second = Array.new(2) { Thread.new { require path }.tap { |thread| Thread.pass until thread.stop? } }
    first.kill.join
    gate << :go
    assert_equal [true, true], [second.value, home::Loaded]
  end
end

check "runaway recursion is rescuable in a thread and in a fiber" do
  dive = ->(depth) { dive.call(depth + 1) }
  assert_equal SystemStackError, Thread.new { begin dive.call(0); rescue SystemStackError => error; error.class; end }.value
  assert_raises(SystemStackError) { Fiber.new { dive.call(0) }.resume }
end
