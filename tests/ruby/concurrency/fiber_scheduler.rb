require_relative "../check"
require "socket"
require "timeout"

# Gives what the fibers logged, once all have ended.
def scheduled
  Thread.new do
    Thread.current.report_on_exception = false
    Fiber.set_scheduler(Rutile::FiberScheduler.new)
    [].tap { |log| yield log }
  end.value
end

check "a new fiber runs until it waits, and sleepers wake in order" do
  log = scheduled do |events|
    Fiber.schedule do
      Fiber.schedule { events << :inner }
      Fiber.schedule { sleep(0.01) && (events << :short) }
      events << :outer
      sleep(0.02) && (events << :long)
    end
    events << :main
  end
  assert_equal %i[inner outer main short long], log
end

check "a wait inside a nested fiber does not yield to its resumer" do
  generate = -> { Fiber.new { sleep(0.001) && Fiber.yield(:value) }.resume }
  assert_equal %i[value value], (scheduled { |log| Fiber.schedule { log << generate.call } && (log << generate.call) })
end

check "a wait inside an external enumerator holds up only its fiber" do
  log = scheduled do |events|
    queue = Queue.new
    Fiber.schedule { events << Enumerator.new { |out| out << queue.pop }.next }
    queue << :item
  end
  assert_equal [:item], log
end

check "locks, conditions, queues, joins and channels wake their fibers" do
  log = scheduled do |events|
    lock, condition, queue, channel = Mutex.new, ConditionVariable.new, Queue.new, Rutile::Channel.new(1)
    Fiber.schedule { lock.synchronize { condition.wait(lock) } && (events << :signalled) }
    Fiber.schedule { events << queue.pop }
    Fiber.schedule { events << channel.receive }
    Fiber.schedule { events << Thread.new { sleep(0.001) && (queue << :pushed) && :joined }.value }
    Fiber.schedule { events << Queue.new.pop(timeout: 0.001).inspect.to_sym }
    Fiber.schedule { lock.synchronize { sleep(0.001) && condition.signal } }
    Fiber.schedule { Thread::Isolated.new(channel) { |to| to << :sent }.join }
  end
  assert_equal %i[joined nil pushed sent signalled], log.sort
end

WAITS = {
  sleep: ->(_) { sleep },
  read: ->(io) { io.read },
  select: ->(io) { IO.select([io]) },
  select_with_channel: ->(io) { IO.select([io, Rutile::Channel.new(1)]) },
  pop: ->(_) { Queue.new.pop },
  child: ->(io) { system("cat", in: io) }
}.freeze

WAITS.each do |name, wait|
  check "a timeout, a deadline and a cancellation end #{name}" do
    IO.pipe do |reader, writer|
      log = scheduled do |errors|
        attempt = ->(&block) { Fiber.schedule { errors << assert_raises(StandardError, &block).class } }
        source = Rutile::Cancellation::Source.new
        attempt.call { Timeout.timeout(0.005) { wait.call(reader) } }
        attempt.call { Rutile::Cancellation::Source.new(nil, 0.005).token.guard { wait.call(reader) } }
        attempt.call { source.token.guard { wait.call(reader) } }
        Fiber.schedule { source.cancel }
      end
      writer.close
      Process.waitall
      assert_equal %w[Cancelled DeadlineExceeded Error], log.map { |error| error.name[/\w+\z/] }.sort
    end
  end
end

check "a close from a fiber, a thread or the main fiber interrupts a reader" do
  [->(&block) { Fiber.schedule(&block) }, ->(&block) { Thread.new(&block) }, ->(&block) { block.call }].each do |start|
    IO.pipe do |reader, _writer|
      log = scheduled do |errors|
        Fiber.schedule { errors << assert_raises(IOError) { reader.gets }.message << reader.closed? }
        start.call { reader.close }
      end
      assert_equal ["stream closed in another thread", true], log
    end
  end
end

check "fibers that never stop yielding starve no reader" do
  IO.pipe do |reader, writer|
    log = scheduled do |lines|
      Fiber.schedule { lines << reader.gets }
      Fiber.schedule { sleep 0 while lines.empty? }
      writer.puts "late"
    end
    assert_equal ["late\n"], log
  end
end

check "a call in the blocking pool holds up only its fiber" do
  path = "#{ENV.fetch('TMPDIR', '/tmp')}/scheduler-fifo-#{Process.pid}"
  File.mkfifo(path)
  log = scheduled do |texts|
    Fiber.schedule { texts << File.read(path) }
    Fiber.schedule { File.write(path, "met") }
  end
  assert_equal ["met"], log
ensure
  File.unlink(path)
end

check "a fiber's exception ends the run" do
  assert_raises(IOError, "lost") { scheduled { Fiber.schedule { sleep(0.001) && raise(IOError, "lost") } } }
end

check "a thousand connections are served at once" do
  count = GC.stress ? 10 : 1000
  soft, hard = Process.getrlimit(:NOFILE)
  Process.setrlimit(:NOFILE, [soft, (2 * count) + 100].max, hard)
  TCPServer.open("127.0.0.1", 0) do |server|
    server.listen(count)
    replies = scheduled do |log|
      everyone = Queue.new
      Fiber.schedule do
        count.times do
          peer = server.accept
          Fiber.schedule { peer.gets.then { |line| everyone.pop || peer.write(line) } && peer.close }
        end
        everyone.close
      end
      count.times do |index|
        Fiber.schedule { TCPSocket.open("127.0.0.1", server.addr[1]) { |io| io.puts(index) || (log << io.read.to_i) } }
      end
    end
    assert_equal [*0...count], replies.sort
  end
end
