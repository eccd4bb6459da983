require_relative "../check"
require "timeout"

class Clerk
  def initialize(log, greeting: "hello")
    @log = log
    @greeting = greeting
  end

  attr_reader :greeting

  def note(entry) = @log << entry
  def echo(*arguments, **keywords) = [arguments, keywords]
  def lock = Mutex.new
  def fail! = raise(KeyError, "failed")
  def wait(gate) = note(:waiting) && gate.receive
  def ask(other) = other.call(:greeting)
  def quit = exit

  private def secret = 1
end

def supervised(strategy = :one_for_one)
  supervisor = Supervisor.new(strategy).on_crash { nil }
  supervisor.restart_policy(backoff_ms: 1)
  yield supervisor, Channel.new(4096)
ensure
  supervisor.stop(0)
end

check "arguments and keywords arrive as they were given" do
  supervised do |supervisor, log|
    first, second = Array.new(2) { supervisor.add_actor(Clerk, log, greeting: "hi #{it}") }
    assert_equal [[1, { a: 2 }], {}], first.call(:echo, 1, { a: 2 })
    assert_equal [[1], { a: 2 }], first.call("echo", 1, a: 2)
    assert_equal ["hi 1", 1, true], [first.call(:ask, second), second.index, first.call(:echo, second)[0][0] == second]
  end
end

check "a result that cannot cross is no crash, and a private method is" do
  supervised do |supervisor, log|
    clerk = supervisor.add_actor(Clerk, log)
    assert_raises(TypeError, /Mutex/) { clerk.call(:lock) }
    assert_equal NoMethodError, assert_raises(Rutile::ActorError) { clerk.call(:secret) }.cause.class
    assert_equal ["hello", 1], [clerk.call(:greeting), supervisor.restart_count(0)]
  end
end

check "stop drains the queue, through crashes and a long backoff" do
  supervisor, log = Supervisor.new.on_crash { nil }, Channel.new(8)
  supervisor.restart_policy(backoff_ms: 600_000)
  clerk = supervisor.add_actor(Clerk, log)
  assert_raises(Rutile::ActorError) { clerk.call(:fail!) }
  [[:note, 1], [:fail!], [:note, 2]].each { clerk.cast(*it) }
  assert supervisor.stop
  assert_equal [1, 2], log.close.each.to_a
  assert_raises(Rutile::ActorError) { clerk.cast(:note, 3) }
end

check "an interruption answers the call in hand and those behind it" do
  supervised do |supervisor, log|
    clerk = supervisor.add_actor(Clerk, log)
    callers = Array.new(3) { Thread.new { clerk.call(:wait, Channel.new(0)) rescue $!.class } }
    log.receive
    assert_equal [false, [Rutile::ActorError] * 3], [supervisor.stop(0), callers.map(&:value)]
  end
end

check "a sender waits while 1,024 requests are queued" do
  supervised do |supervisor, log|
    clerk, gate = supervisor.add_actor(Clerk, log), Channel.new(1)
    clerk.cast(:wait, gate)
    log.receive
    1024.times { clerk.cast(:greeting) }
    assert_raises(Timeout::Error) { Timeout.timeout(0.01) { clerk.cast(:note, :late) } }
    gate << true
    assert_equal ["hello", 0], [clerk.call(:greeting), log.size]
  end
end

check "an actor that exits has ended for good" do
  supervised do |supervisor, log|
    clerk = supervisor.add_actor(Clerk, log)
    assert_raises(Rutile::ActorError) { clerk.call(:quit) }
    supervisor.join
    assert_raises(Rutile::ActorError, /ended/) { clerk.call(:greeting) }
  end
end

check "threads and heaps restart one another" do
  supervised(:one_for_all) do |supervisor, log|
    clerk, orders = supervisor.add_actor(Clerk, log), Queue.new
    supervisor.add_thread do
      log << :started
      raise orders.pop
    ensure
      log << :cleaned
    end
    log.receive
    clerk.cast(:fail!)
    assert_equal %i[cleaned started], Array.new(2) { log.receive }
    assert_equal "restarted: a sibling crashed", supervisor.last_error(1)
    clerk.call(:greeting)
    orders << "own crash"
    assert_equal %i[cleaned started], Array.new(2) { log.receive }
    Thread.pass until supervisor.restart_count(0) == 2
    assert_equal ["own crash", 2], [supervisor.last_error(1), supervisor.restart_count(1)]
  end
end

check "a thread that keeps crashing makes the supervisor give up" do
  errors = []
  supervisor = Supervisor.new.on_crash { |index, error| errors << [index, error.message] }
  supervisor.restart_policy(max_restarts: 2, backoff_ms: 0)
  supervisor.add_thread { raise "again" }
  assert_raises(SupervisorError, /again/) { supervisor.join }
  assert_equal [[0, "again"]] * 3, errors
end

check "a heap that is stopped takes its supervised threads with it" do
  supervised do |supervisor, log|
    supervisor.add_child(->(ready) { Supervisor.new.tap { it.add_thread { (ready << true) && sleep } }.join }, log)
    log.receive
    assert_equal false, supervisor.stop(0)
  end
end

check "a select offers to a rendezvous channel, and skips a closed one" do
  inbox, handoff, closed = Channel.new(0), Channel.new(0), Channel.new(1).close
  taker = Thread::Isolated.new(handoff, &:receive)
  assert_equal [2, nil], Channel.select([inbox], send: { closed => :first, handoff => [:second] })
  assert_equal [:second], taker.value
  assert_equal nil, Channel.select([], send: { closed => 1 })
end

check "timeouts are checked, and keywords in a value's place are the value" do
  channel = Channel.new(2)
  assert_equal [{ timeout: 1 }, { id: 1 }], [channel.send(timeout: 1).receive, Channel.select_send([channel], id: 1) && channel.receive]
  assert_equal nil, Channel.select_send([channel << 1 << 2], 3, timeout: 0)
  assert_raises(TypeError) { channel.receive(timeout: "1") }
  assert_raises(ArgumentError, /patience/) { channel.send(1, patience: 1) }
  assert_raises(ArgumentError) { channel.send(1, 2) }
end
