# A wait that an interrupt has ended leaves nothing behind in the pool.
require_relative "../check"
require "fcntl"
require "socket"
require "timeout"
require "tmpdir"

def with_fifo = Dir.mktmpdir { |folder| yield "#{folder}/fifo".tap { File.mkfifo(it) } }
def blocked(&) = Thread.new(&).tap { |thread| Thread.pass until thread.stop? }
def assert_no_reader(path) = assert_raises(Errno::ENXIO) { File.open(path, File::WRONLY | File::NONBLOCK) }

check "an interrupted open of a FIFO is neither a reader nor a writer" do
  with_fifo do |path|
    blocked { File.read(path) }.kill.join
    assert_no_reader path
    assert_raises(Timeout::Error) { Timeout.timeout(0.01) { File.write(path, "stale") } }
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { File.open(path) } }
  end
end

check "a cancellation, or the end of its heap, takes the open back too" do
  with_fifo do |path|
    assert_raises(Rutile::Cancellation::Cancelled) { Rutile::Cancellation::Source.new(nil, 0.02).token.guard { File.read(path) } }
    assert_no_reader path
    Thread.new(->(fifo) { Thread.new { File.read(fifo) }.join(0.02) && nil }, path).join
    assert_no_reader path
  end
end

check "a trap handler that raises nothing lets the open go on" do
  with_fifo do |path|
    handled = Queue.new
    previous = trap(:USR1) { handled << true }
    Thread.new do
      Thread.pass until Thread.main.stop?
      Process.kill(:USR1, Process.pid)
      handled.pop
      File.write(path, "late")
    end
    assert_equal "late", File.read(path)
  ensure
    trap(:USR1, previous)
  end
end

check "interrupted waits for any child do not use up the pool, whose limit is 512" do
  child = spawn("sleep", "60")
  2.times { Array.new(300) { blocked { Process.wait } }.tap { sleep 0.05 }.each(&:kill).each(&:join) }
  assert_equal 0, Dir.mktmpdir { |folder| File.open("#{folder}/file", "w") { |file| Timeout.timeout(20) { file.fsync } } }
ensure
  Process.kill(:KILL, child)
  Process.wait(child)
end

# Runs the block in a child whose standard output is a pipe that is read only once the child has written to `signal`.
def output_of_child
  (reader, writer), (ready, signal) = IO.pipe, IO.pipe
  child = fork do
    $stdout.reopen(writer)
    yield signal
    exit!(0)
  end
  [writer, signal].each(&:close)
  ready.getc
  reader.read.tap { Process.wait(child) }
end

check "an interrupted write to standard output writes nothing later" do
  output = output_of_child do |signal|
    blocked { $stdout.write("a" * 1_000_000) }.tap { sleep 0.02 }.kill.join
    signal.write(".")
    $stdout.write("end")
  end
  assert output.end_with?("aend") && output.size < 500_000
end

check "a child can write to standard output, though its parent was in the middle of that" do
  output = output_of_child do |signal|
    writer = blocked { $stdout.write("a" * 200_000) }.tap { sleep 0.02 }
    grandchild = fork { exit!($stdout.write("b") - 1) }
    signal.write(".")
    Process.wait(grandchild)
    writer.join
  end
  assert_equal({ "a" => 200_000, "b" => 1 }, output.chars.tally)
end

check "a raise that is held back until the thread blocks comes before any call that could" do
  (reader, writer), (near, far) = IO.pipe, UNIXSocket.pair
  [writer, far].each { it.write("ready\n") }
  calls = [-> { writer.puts("x") }, -> { writer.syswrite("x") }, -> { near.send("x", 0) }, -> { reader.gets }, -> { reader.readpartial(1) },
           -> { near.recv(1) }, -> { IO.select([reader]) }, -> { File.read(__FILE__) }, -> { Dir.children(__dir__) }, -> { system("true") }]
  calls.each do |call|
    has_returned = false
    assert_raises(IOError, "held back") do
      Thread.handle_interrupt(IOError => :on_blocking) do
        Thread.current.raise(IOError, "held back")
        call.call
        has_returned = true
      end
    end
    assert !has_returned, "line #{call.source_location[1]}: it went ahead"
  end
  assert_equal ["ready\n", "ready\n", :wait_readable], [reader, near, far].map { it.read_nonblock(99, exception: false) }
end
