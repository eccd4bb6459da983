require_relative "../check"
require "rbconfig"

def os_threads = Integer(File.read("/proc/self/status")[/Threads:\s+(\d+)/, 1])

# Afterwards the main heap is on another OS thread than the process's first.
def take_turns = 20.times { Thread::Isolated.new { sleep 0.001 }.join }

check "a raised limit works, and idle heaps hold no OS thread" do
  count = GC.stress ? 100 : 1000
  Thread::Isolated.limit = count
  ready, gate = Channel.new(0), Channel.new(0)
  heaps = Array.new(count) do |index|
    Thread::Isolated.new(ready, gate, index.even? ? 600 : nil) { |out, input, timeout| (out << true) && input.receive(timeout:) }
                    .tap { ready.receive }
  end
  assert os_threads < count / 2
  count.times { gate << 1 }
  assert_equal count, heaps.sum(&:value)
end

check "heaps that never yield starve nobody" do
  ready = Channel.new(0)
  spinners = Array.new(Thread::Isolated.limit.clamp(1, 6)) { Thread::Isolated.new(ready) { (it << true) && loop { nil } } }
  spinners.each { ready.receive }
  assert_equal :woke, Thread::Isolated.new { sleep(0.001) && :woke }.value
  spinners.each(&:kill).each(&:join)
end

check "a heap waits inside a built-in method, and for a descriptor" do
  inbox = Channel.new(0)
  waiter = Thread::Isolated.new(inbox) do |input|
    reader, writer = IO.pipe
    piped = Thread.new { reader.gets }
    writer.puts("ab".gsub(/./) { input.receive })
    piped.value
  end
  inbox << "x" << "y"
  assert_equal "xy\n", waiter.value
end

check "a signal to the process is handled before kill returns, and wakes a main heap that has no thread" do
  take_turns
  signals = Channel.new(2)
  previous = trap(:USR1) { signals << :trapped }
  Process.kill(:USR1, Process.pid)
  assert_equal 1, signals.size
  sender = Thread::Isolated.new { sleep(0.01) && system("kill -USR1 #{Process.pid}") }
  assert_equal %i[trapped trapped], Array.new(2) { signals.receive }
  sender.join
ensure
  trap(:USR1, previous)
end

check "a child that is forked after that runs heaps of its own and ends with its status" do
  program = <<~RUBY
    Thread::Isolated.new { sleep 0.01 }.join
    fork ? print(Process.wait2[1].exitstatus) : exit(Thread::Isolated.new { sleep(0.01) && 7 }.value)
  RUBY
  assert_equal "7", IO.popen([RbConfig.ruby, "-e", program], &:read)
end

check "a heap that has been idle long enough to tidy up has all that it had" do
  inbox = Channel.new(0)
  keeper = Thread::Isolated.new(inbox) do |input|
    kept = Array.new(GC.stress ? 100 : 30_000) { "item #{it}" }.each_slice(100).map(&:first)
    before = GC.count
    5.times { input.receive(timeout: 1.2) if GC.count == before }
    [GC.count > before, (kept + Array.new(kept.size) { "item #{it * 100}" }).tally.values.uniq]
  end
  assert_equal [true, [2]], keeper.value
end
