require_relative "../check"
require "socket"

WAITS = {
  sleep: -> { sleep },
  loop: -> { loop { nil } },
  builtin_loop: -> { (1..).each(&:itself) },
  sort: -> { [2, 1].sort { sleep } },
  masked: -> { Thread.handle_interrupt(Object => :never) { sleep } },
  queue: -> { Queue.new.pop(timeout: 600) },
  socket: -> { UNIXSocket.pair.then { |pair| pair[0].read } },
  join: -> { Thread::Isolated.new { sleep }.join },
  supervisor: -> { Supervisor.new.tap { |inner| inner.add_child(-> { sleep }) }.join }
}.freeze

def supervised(*arguments, &work)
  started = Channel.new(0)
  supervisor = Supervisor.new
  supervisor.add_child(work, started, *arguments)
  [supervisor, started.receive]
end

WAITS.each_key do |name|
  check "stop ends a child in #{name}, and runs no Ruby" do
    log = Channel.new(1)
    supervisor, = supervised(name, log) do |started, wait, out|
      started << true
      WAITS[wait].call
    ensure
      out << :unwound
    end
    sleep 0.005
    assert_equal [false, false, 0], [supervisor.stop(0), supervisor.alive?(0), log.size]
  end
end

check "a stopped child's awaited process is killed and reaped" do
  supervisor, pid = supervised { |started| IO.popen(%w[sleep 600]) { |io| started << io.pid; io.read } }
  supervisor.stop(0)
  assert_raises(Errno::ESRCH) { Process.kill(0, pid) }
end

check "a stopped receiver takes no message with it" do
  mail = Channel.new(1)
  supervisor, = supervised(mail) { |started, input| started << true; input.receive }
  supervisor.stop(0)
  assert_equal :kept, (mail << :kept).try_receive
end

check "a cancelled system kills its child" do
  reader, writer = IO.pipe
  token = Cancellation::Source.new(nil, 0.05).token
  assert_raises(Cancellation::DeadlineExceeded) { token.guard { system("sleep", "600", out: writer) } }
  writer.close
  assert_equal "", reader.read
end

check "a scope waits for its children however it is left" do
  leave = {
    break: ->(body) { Cancellation.scope { |scope| body.call(scope); break } },
    throw: ->(body) { catch { |tag| Cancellation.scope { |scope| body.call(scope); throw tag } } },
    kill: ->(body) { Thread.new { Cancellation.scope { |scope| body.call(scope); Thread.exit } }.join },
    outer_guard: lambda do |body|
      source = Cancellation::Source.new
      source.token.guard { Cancellation.scope { |scope| body.call(scope); source.cancel } }
    end
  }
  leave.each do |way, run|
    children = nil
    run.call(->(scope) { children = [scope.spawn { sleep 0.01 }, scope.spawn(->(_token) { sleep 0.01 })] })
    assert_equal [way, false, false], [way, *children.map(&:alive?)]
  end
end

check "a guard raises again in a rescue clause, but not in an ensure clause" do
  source = Cancellation::Source.new
  log = []
  source.token.guard do
    source.cancel
    begin
      sleep 600
    ensure
      log << sleep(0.001)
    end
  rescue Cancellation::Cancelled
    log << assert_raises(Cancellation::Cancelled) { sleep 600 }.class
  end
  assert_equal [0, Cancellation::Cancelled], log
end

check "fork is refused while an isolated thread lives" do
  gate = Channel.new(0)
  thread = Thread::Isolated.new(gate, &:receive)
  assert_raises(ThreadError) { fork { nil } }
  gate.close
  thread.join
  assert_equal 3, Process.wait2(fork { exit!(Thread::Isolated.new { 3 }.value) })[1].exitstatus
end
