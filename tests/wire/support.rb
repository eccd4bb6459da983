require_relative "../ruby/check"
require "socket"
require "timeout"

# Far longer than anything here should take, and far shorter than the waits that the tests cut short.
PATIENCE = 20

def eventually(what)
  deadline = Time.now + PATIENCE
  until (outcome = yield)
    assert Time.now < deadline, "never saw #{what}"
    sleep 0.01
  end
  outcome
end

# Yields the port of a server that runs `behaviour` for each connection, and then says no more.
def with_stalling_server(behaviour = proc {})
  server = TCPServer.new("127.0.0.1", 0)
  peers = Queue.new
  thread = Thread.new { loop { peers << server.accept.tap(&behaviour) } }
  yield server.addr[1], peers
ensure
  thread.kill.join
  server.close
end

# Runs the block in each way that a wait can be cut short. It gets a lambda that runs the wait in a thread, and one that
# ends it once the block has seen it begin.
def each_interruption(&test)
  late = Class.new(StandardError)
  check("kill ends it") { test.call(->(wait) { Thread.new(&wait) }, ->(thread) { assert thread.kill.join(PATIENCE) }) }
  check "raise ends it" do
    start = ->(wait) { Thread.new { assert_raises(late, &wait) } }
    test.call(start, ->(thread) { assert thread.tap { _1.raise(late) }.join(PATIENCE) })
  end
  check "a guard ends it" do
    source = Cancellation::Source.new
    start = ->(wait) { Thread.new { assert_raises(Cancellation::Cancelled) { source.token.guard(&wait) } } }
    test.call(start, ->(thread) { source.cancel.then { assert thread.join(PATIENCE) } })
  end
end

# Starts a supervised child, yields, and stops it with no grace.
def stopping_child(callable, *arguments)
  supervisor = Supervisor.new
  supervisor.add_child(callable, *arguments)
  yield
ensure
  Timeout.timeout(PATIENCE) { supervisor.stop(0) }
end

def assert_hung_up(peer)
  Timeout.timeout(PATIENCE) { assert peer.read }
rescue Errno::ECONNRESET
  # The kernel resets a connection that is closed with bytes unread, as when the client is stopped before it reads.
end
