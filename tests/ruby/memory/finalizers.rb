require_relative "../check"
require "timeout"

# Runs the block once, as a finalizer, on this thread.
def finalize(&body)
  has_run = false
  once = proc do
    next if has_run

    has_run = true
    body.call
  end
  until has_run
    3.times { ObjectSpace.define_finalizer(Object.new, once) }
    GC.start
  end
end

# Gives what happened, in order, when the block interrupts a thread that waits inside a finalizer.
def interrupt_finalizer
  log, inside, release = [], Queue.new, Queue.new
  thread = Thread.new do
    finalize { log << (inside << true).then { release.pop } }
    sleep
  rescue IOError => error
    log << error.message
  ensure
    log << :ended
  end
  inside.pop
  yield thread
  Thread.pass
  release << :finalized
  thread.join
  log
end

check "a raise or a kill waits for a finalizer" do
  assert_equal [:finalized, "stop", :ended], (interrupt_finalizer { it.raise(IOError, "stop") })
  assert_equal %i[finalized ended], interrupt_finalizer(&:kill)
end

check "a timeout waits for a finalizer, and for a fiber that it resumes" do
  log = []
  assert_raises(Timeout::Error) do
    Timeout.timeout(0.3) do
      finalize { log << Fiber.new { sleep(0.35) && :slept }.resume }
      sleep
    end
  end
  assert log.all?(:slept)
end

check "a signal waits for a finalizer" do
  log = []
  assert_raises(SignalException) do
    finalize do
      Process.kill(:TERM, Process.pid)
      log << sleep(0.01)
    end
    sleep
  end
  assert_equal [0], log
end

check "a finalizer's own timeout ends its wait" do
  outcome = nil
  finalize { outcome = (Timeout.timeout(0.01) { sleep } rescue $!) }
  assert_equal Timeout::Error, outcome.class
end

check "a finalizer that leaves its fiber holds no interrupt back" do
  fiber = Fiber.new { finalize { Fiber.yield } }
  fiber.resume
  assert_raises(Timeout::Error) { Timeout.timeout(0.01) { sleep } }
  fiber.resume
end

check "a cancellation does not cut a finalizer short" do
  source, outcome = Rutile::Cancellation::Source.new, nil
  source.token.guard { finalize { outcome = source.cancel.then { sleep 0.001 } } }
  assert_equal 0, outcome
end

check "finalizers that an interrupt has overtaken still run" do
  ran, main = 0, Thread.current
  count = proc { Thread.new { main.raise(IOError) }.join if (ran += 1) == 1 }
  assert_raises(IOError) do
    objects = Array.new(200) { Object.new.tap { ObjectSpace.define_finalizer(it, count) } }
    objects.clear
    GC.start
  end
  GC.start
  assert ran > 150
end
