require_relative "../check"
require "socket"
require "timeout"

Warning[:experimental] = false

# Records its calls, and does each wait on the spot. A check adds the optional hooks that it is about.
class Recorder
  def calls = @calls ||= []
  def note(*call) = calls << call
  def fiber(&) = note(:fiber) && Fiber.new(&).tap(&:resume)
  def block(blocker, timeout = nil) = note(:block, blocker, timeout) && Fiber.yield
  def unblock(blocker, fiber) = note(:unblock, blocker, fiber)
  def kernel_sleep(*duration) = note(:kernel_sleep, *duration)
  def io_wait(io, events, timeout) = note(:io_wait, io, events, timeout) && Fiber.yield
  def fiber_interrupt(fiber, error) = note(:fiber_interrupt, error.message) && fiber.raise(error)
end

# Gives the calls, and then the value of the block, which runs in a non-blocking fiber.
def recorded(**hooks, &)
  scheduler = Recorder.new
  hooks.each { |name, hook| scheduler.define_singleton_method(name, &hook) }
  Thread.new do
    Thread.current.report_on_exception = false
    Fiber.set_scheduler(scheduler)
    [scheduler.calls, Fiber.new(&).resume]
  end.value
end

def scratch_file
  path = "#{ENV.fetch('TMPDIR', '/tmp')}/scheduler-hooks-#{Process.pid}"
  yield path
ensure
  File.unlink(path)
end

check "fiber, kernel_sleep, close and scheduler_close" do
  calls, = recorded(close: proc { note :close }) { Fiber.schedule { sleep 3 } && sleep }
  assert_equal [[:fiber], [:kernel_sleep, 3], [:kernel_sleep], [:close]], calls
  calls, = recorded(close: proc { note :close }, scheduler_close: proc { note :scheduler_close }) { nil }
  assert_equal [[:scheduler_close]], calls
end

check "a failed thread's scheduler sees the error as it closes" do
  seen = nil
  assert_raises(IOError) { recorded(close: proc { seen = $! }) { raise IOError } }
  assert_equal IOError, seen.class
end

check "a condition variable sleeps" do
  lock = Mutex.new
  calls, = recorded { lock.synchronize { ConditionVariable.new.wait(lock) } }
  assert_equal [[:kernel_sleep, nil]], calls
end

check "block and unblock" do
  queue = Queue.new
  popper = Fiber
  calls, value = recorded do
    (popper = Fiber.new { queue.pop }).resume
    queue << 7
    popper.resume
  end
  assert_equal [[[:block, queue, nil], [:unblock, queue, popper]], 7], [calls, value]
end

check "timeout_after" do
  calls, = recorded(timeout_after: proc { |*arguments| note(*arguments) }) { Timeout.timeout(2, IOError, "late") { nil } }
  assert_equal [[2, IOError, "late"]], calls
end

check "io_wait, and fiber_interrupt on a close" do
  IO.pipe do |reader, _writer|
    error = nil
    calls, = recorded do
      Fiber.new { error = assert_raises(IOError) { reader.wait_readable(5) } }.resume
      reader.close
    end
    assert_equal [[:io_wait, reader, IO::READABLE, 5], [:fiber_interrupt, "stream closed in another thread"]], calls
    assert error && reader.closed?
  end
end

check "io_read gives lines, lengths, the end and errors" do
  IO.pipe do |reader, _writer|
    answers = ["ab", "c\nde", "fg", "h", -Errno::EAGAIN::Errno, "i", "", -Errno::EIO::Errno]
    hook = proc do |_io, buffer, length, offset|
      note buffer.size, length, offset
      (answer = answers.shift).is_a?(String) ? buffer.set_string(answer) : answer
    end
    calls, values = recorded(io_read: hook) do
      [reader.gets, reader.read(4), reader.readpartial(9), reader.read_nonblock(3, exception: false), reader.read,
       assert_raises(Errno::EIO) { reader.getc } && nil]
    end
    assert_equal ["abc\n", "defg", "h", :wait_readable, "i", nil], values
    assert_equal [9, 0, 0], calls[3]
  end
end

check "io_write is called until all is written" do
  IO.pipe do |reader, writer|
    hook = proc { |io, buffer, *| note(buffer.get_string) && Fiber.blocking { buffer.slice(0, 1).write(io, 0) } }
    calls, counts = recorded(io_write: hook) { [writer.write("abc"), writer.syswrite("de")] }
    assert_equal [[["abc"], ["bc"], ["c"], ["de"]], [3, 1], "abcd"], [calls, counts, reader.readpartial(9)]
  end
end

check "io_pread and io_pwrite" do
  scratch_file do |path|
    File.open(path, "w+") do |file|
      hooks = %i[pread pwrite].to_h do |name|
        [:"io_#{name}", proc { |io, buffer, *rest| note(name, *rest) && Fiber.blocking { buffer.send(name, io, *rest) } }]
      end
      calls, values = recorded(**hooks) { [file.pwrite("hello", 2), file.pread(3, 3)] }
      assert_equal [[[:pwrite, 2, 0, 0], [:pread, 3, 0, 0]], [5, "ell"]], [calls, values]
    end
  end
end

check "IO::Buffer passes its own arguments on" do
  IO.pipe do |reader, _writer|
    buffer = IO::Buffer.new(8)
    calls, = recorded(io_read: proc { |*arguments| note(*arguments) && 0 }) { buffer.read(reader, 2, 1) }
    assert_equal [[reader, buffer, 2, 1]], calls
    assert_equal(-Errno::EAGAIN::Errno, buffer.read(reader, 0))
  end
end

check "io_select" do
  calls, value = recorded(io_select: proc { |*arguments| note(*arguments) && :answer }) { IO.select([$stdin], nil) }
  assert_equal [[[[$stdin], nil]], :answer], [calls, value]
end

check "io_close gets the descriptor, and may keep it" do
  IO.pipe do |reader, writer|
    fd = writer.fileno
    calls, = recorded(io_close: proc { |number| note number }) { writer.close }
    IO.open(fd, "w") { |kept| kept.write "open" }
    assert_equal [[[fd]], true, "open"], [calls, writer.closed?, reader.read]
  end
end

check "process_wait" do
  hook = proc { |pid, flags| note(pid, flags) && Fiber.blocking { Process::Status.wait(pid, flags) } }
  calls, status = recorded(process_wait: hook) { system("exit 3") || $? }
  assert_equal [[[status.pid, 0]], 3], [calls, status.exitstatus]
  assert_raises(Errno::ECHILD) { recorded(process_wait: hook) { Process.wait(status.pid) } }
end

check "address_resolve gets names, never numbers" do
  answers = [nil, %w[127.0.0.2 ::1]]
  calls, found = recorded(address_resolve: proc { |name| note(name) && answers.shift }) do
    assert_raises(Socket::ResolutionError) { Addrinfo.ip("localhost") }
    %w[localhost 127.0.0.1].flat_map { |host| Addrinfo.getaddrinfo(host, 80, :INET, :STREAM).map(&:ip_address) }
  end
  assert_equal [[["localhost"]] * 2, %w[127.0.0.2 127.0.0.1]], [calls, found]
end

check "blocking_operation_wait gets an operation that any thread may call" do
  scratch_file do |path|
    File.mkfifo(path)
    writer = Thread.new { File.write(path, "through") }
    hook = proc { |operation| note(:operation) && Fiber.blocking { Thread.new { operation.call }.join } }
    calls, fifo = recorded(blocking_operation_wait: hook) { File.open(path) }
    assert_equal [[[:operation]], "through"], [calls, fifo.read]
    writer.join && fifo.close
  end
end

check "yield, when an interrupt is held back" do
  IO.pipe do |_reader, writer|
    yields = 0
    assert_raises(IOError, "held") do
      recorded(yield: proc { yields += 1 }, io_write: proc { |_, buffer, *| buffer.size }) do
        Thread.handle_interrupt(IOError => :never) do
          Thread.current.raise(IOError, "held")
          writer.write("x")
        end
      end
    end
    assert yields > 0
  end
end

# Gives what a fiber pops from a queue that is filled while the scheduler's `block` is in the wait that `detour` makes.
def pop_despite(&detour)
  queue, woken, popped = Queue.new, Queue.new, nil
  scheduler = Recorder.new
  scheduler.define_singleton_method(:unblock) { |_, fiber| woken << fiber }
  scheduler.define_singleton_method(:block) do |blocker, _ = nil|
    detour.call(-> { Thread.new { queue << :item } }) if blocker.equal?(queue)
    Fiber.yield
  end
  Thread.new do
    Fiber.set_scheduler(scheduler)
    Fiber.schedule { popped = queue.pop }
    woken.pop.resume until popped
  end.join
  popped
end

check "a hook that waits loses no wake of the wait that it serves" do
  assert_equal :item, (pop_despite { |fill| fill.call.then { Fiber.blocking { sleep 0.01 } } })
  assert_equal :item, (pop_despite { |fill| fill.call.join })
end
