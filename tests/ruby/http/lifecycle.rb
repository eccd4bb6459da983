require_relative "../check"
require_relative "fixtures/server"

class Gate
  def initialize(arrivals, passes)
    @arrivals = arrivals
    @passes = passes
    @served = 0
  end

  def call(env)
    Thread.main.raise("crash") || sleep if env["PATH_INFO"] == "/crash"
    (@arrivals << :arrived) && @passes.receive if env["PATH_INFO"] == "/wait"
    [200, {}, [(@served += 1).to_s]]
  end
end

arrivals = Channel.new(1)
passes = Channel.new(1)
WAIT = "GET /wait HTTP/1.1\r\nHost: a\r\n\r\n".freeze

check "a worker that crashes is replaced, and only its request fails" do
  serving(Gate, arrivals, passes) do |server|
    kept = server.connect.tap { it.get("/") }
    assert_equal 500, server.get("/crash").status
    assert_equal "1", kept.get("/").body
    kept.close
  end
end

{ "the token" => ->(server) { server.source.cancel }, "SIGTERM" => ->(_) { Process.kill(:TERM, $$) } }.each do |name, stop|
  check "#{name} closes idle connections, and lets a request finish" do
    serving(Gate, arrivals, passes) do |server|
      idle = server.connect.tap { it.get("/") }
      busy = server.connect << WAIT
      arrivals.receive
      stop.call(server)
      assert_equal "", idle.read
      assert_raises(Errno::ECONNREFUSED) { server.connect }
      passes << :go
      assert_equal [200, "close", ""], busy.response.then { [it.status, it.fields["connection"], busy.read] }
      busy.close
      assert_equal nil, server.thread.value
    end
    assert_equal "DEFAULT", trap(:TERM, "DEFAULT")
  end
end

check "a drain ends at its timeout" do
  serving(Gate, arrivals, passes, drain_timeout: 0.05) do |server|
    busy = server.connect << WAIT
    arrivals.receive
    server.source.cancel
    assert_equal [500, ""], [busy.response.status, busy.read]
  end
end

check "what keeps a server from starting is raised" do
  assert_raises(KeyError, "no app") { Rutile::HTTP.serve(port: 0, workers: 2) { raise KeyError, "no app" } }
  assert_raises(TypeError, /Rack app/) { Rutile::HTTP.serve(port: 0, workers: 1) { 1 } }
  assert_raises(TypeError, /arrivals/) { Rutile::HTTP.serve(port: 0, workers: 1) { Gate.new(arrivals, nil) } }
  TCPServer.open("127.0.0.1", 0) do |taken|
    assert_raises(Errno::EADDRINUSE) { Rutile::HTTP.serve(port: taken.addr[1]) { Gate.new(nil, nil) } }
  end
end

def serve_after(hook)
  Thread::Isolated.new(hook) do |own|
    Rutile.on_new_heap(&own)
    Rutile::HTTP.serve(port: 0, workers: 2) { ->(_) { [204, {}, []] } }
  end.join
end

check "a failure to boot is raised, whatever it mentions and wherever it happens" do
  assert_raises(IndexError, "only there") { Rutile::HTTP.serve(port: 0, workers: 2) { raise Class.new(IndexError), "only there" } }
  assert_raises(NoMethodError, /absent/) { Rutile::HTTP.serve(port: 0, workers: 1) { Queue.new.absent } }
  assert_raises(KeyError, "no settings") { serve_after(-> { raise KeyError, "no settings" }) }
  assert_raises(SupervisorError, /before they had built/) { serve_after(-> { exit }) }
end
