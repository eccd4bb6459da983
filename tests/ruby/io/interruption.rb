require_relative "../check"
require_relative "fixtures/terminal"
require "fcntl"
require "rbconfig"
require "timeout"

SCRATCH = "#{ENV.fetch('TMPDIR', '/tmp')}/interruption-#{Process.pid}".freeze

def blocked(&) = Thread.new(&).tap { |thread| Thread.pass until thread.stop? }

def with_fifo
  File.mkfifo(SCRATCH)
  yield
ensure
  File.unlink(SCRATCH)
end

def open_fifo
  with_fifo do
    writer = Thread.new { File.open(SCRATCH, "w") }
    [File.open(SCRATCH), writer.value]
  end
end

def open_standard_input
  reader, writer = IO.pipe
  $stdin.reopen(reader)
  [$stdin, writer]
end

%i[open_fifo open_terminal open_standard_input].each do |opener|
  check "#{opener}: kill, raise, a timeout and a close interrupt a read, and the half line is kept" do
    reader, writer = send(opener)
    # A terminal hands over part of a line at Ctrl-D.
    writer.write(reader.tty? ? "half a \C-d" : "half a ")
    blocked { reader.gets }.kill.join
    blocked { assert_raises(RuntimeError, "stop") { reader.gets } }.tap { |thread| thread.raise "stop" }.join
    assert_raises(Timeout::Error) { Timeout.timeout(0.01) { reader.gets } }
    writer.puts "line"
    assert_equal "half a line\n", reader.gets
    thread = blocked { assert_raises(IOError, "stream closed in another thread") { reader.gets } }
    reader.close
    thread.join
    writer.close
  end
end

def run_program(source, **redirections) = spawn(RbConfig.ruby, "-e", source, **redirections)

check "the flags of inherited descriptors never change" do
  reader, writer = open_fifo
  output, child_output = open_fifo
  flags = -> { [reader, child_output].map { |io| io.fcntl(Fcntl::F_GETFL) } }
  before = flags.call
  pid = run_program("$stdin.read_nonblock(1, exception: false); $stdout.write_nonblock('a'); puts; puts gets",
                    in: reader, out: child_output)
  assert_equal ["a\n", before], [output.gets, flags.call]
  writer.puts "b"
  Process.wait(pid)
  assert_equal ["b\n", before], [output.gets, flags.call]
end

{
  "a sleep" => "sleep",
  "standard input" => "gets",
  "a select" => "IO.select([$stdin])",
  "a full pipe" => "ends = IO.pipe; ends[1].write('a' * 1_000_000)",
  "a full standard output" => "print 'a' * 1_000_000",
  "opening a FIFO" => "File.open(#{SCRATCH.dump})",
  "a join" => "Thread.new { sleep }.join",
  "a child" => "system 'cat'",
  "a fiber scheduler" => "Fiber.set_scheduler(Rutile::FiberScheduler.new); Fiber.schedule { gets }",
  "an isolated thread" => "Thread::Isolated.new { sleep }.join"
}.each do |place, wait|
  check "Ctrl-C ends a program in #{place}" do
    with_fifo do
      streams = Array.new(3) { IO.pipe }
      pid = run_program("trap(:INT, 'DEFAULT'); Thread.new(Thread.main) { |main| Thread.pass until main.stop?; warn :parked }; #{wait}",
                        in: streams[0][0], out: streams[1][1], err: streams[2][1])
      Timeout.timeout(20) do
        assert_equal "parked\n", streams[2][0].gets
        Process.kill(:INT, pid)
        assert_equal Signal.list["INT"], Process.wait2(pid).last.termsig
        pid = nil
      end
    ensure
      Process.kill(:KILL, pid) && Process.wait(pid) if pid
      streams.flatten.each(&:close)
    end
  end
end
