require_relative "../check"
require_relative "fixtures/server"

FORKS = []
Process.singleton_class.prepend(Module.new do
  def _fork
    FORKS << [:before, Process.pid]
    super.tap { FORKS << [it, Process.pid] }
  end
end)
Rutile.on_new_heap { FORKS << :hook }

TracePoint.trace(:class) { FORKS << it.self.name if it.self.name == "Late" }

class Probe
  def initialize(arrivals, passes)
    @arrivals = arrivals
    @passes = passes
  end

  def call(env)
    case env["PATH_INFO"]
    when "/forks" then return [200, {}, [Marshal.dump([eval("class ::Late; end", binding, __FILE__, __LINE__) || FORKS, $$, Process.ppid])]]
    when "/wait" then (@arrivals << $$) && @passes.receive
    when "/spin" then (@arrivals << $$) && (nil until @passes.receive(timeout: 0))
    when "/stuck" then Thread.handle_interrupt(Object => :never) { @passes.receive }
    when "/sleep" then (sleep rescue nil)
    when "/garbage" then 8.times { "a" * (4 << 20) }
    when "/grow" then @kept = "a" * (24 << 20)
    when "/die" then Thread.current.kill
    when "/exit" then Thread.main.kill && sleep
    end
    [200, {}, [$$.to_s]]
  end
end

def start(server, path) = server.connect << "GET #{path} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"
def figures(name) = Rutile::HTTP.stats[:workers].map { it[name] }
def successor_of(pid, client) = eventually { client.get("/").body != pid }

arrivals = Channel.new(8)
passes = Channel.new(8)

serving(Probe, arrivals, passes, workers: 2, threads: 2) do |server|
  check "a worker looks like a forked child" do
    forks, pid, parent = Marshal.load(server.get("/forks").body)
    assert_equal [[[:before, $$], [0, pid], :hook, "Late"], $$, []], [forks, parent, FORKS]
    assert_equal [true, 3, 1], [figures(:pid).include?(pid), [$$, *figures(:pid)].uniq.size, Process.kill(0, pid)]
  end

  check "a kept connection's requests go to a worker that is free" do
    kept = server.connect.tap { it.get("/") }
    2.times do
      eventually { figures(:busy) == [0, 0] }
      spinning = start(server, "/spin")
      busy = arrivals.receive.to_s
      pids = Array.new(4) { eventually { figures(:busy).sum == 1 } && kept.get("/").body }
      assert_equal [], pids & [busy]
      passes << :go
      spinning.read
    end
    kept.close
  end

  check "requests past the bound wait in the queue" do
    clients = Array.new(6) { start(server, "/wait") }
    4.times { arrivals.receive }
    eventually { Rutile::HTTP.stats[:queued] == 2 }
    assert_equal [2, 2], figures(:busy)
    6.times { passes << :go }
    assert_equal [200] * 6, clients.map { it.response.status }
    2.times { arrivals.receive }
  end
end

serving(Probe, arrivals, passes, threads: 2, max_worker_memory: 20 << 20) do |server|
  kept = server.connect

  check "a worker that computes at length still takes a request" do
    spinning = start(server, "/spin")
    assert_equal arrivals.receive.to_s, kept.get("/").body
    passes << :go
    spinning.read
  end

  check "a thread that is killed is replaced" do
    assert_equal [500, 500, 500, 200], %w[/die /die /die /].map { server.get(it).status }
  end

  check "a signal to a worker's id ends that worker alone" do
    waiting = start(server, "/wait")
    Process.kill(:KILL, pid = arrivals.receive)
    assert_equal 500, waiting.response.status
    successor_of(pid.to_s, kept)
  end

  { "SIGTERM" => ->(pid) { Process.kill(:TERM, pid) }, "SIGUSR1" => ->(_) { Process.kill(:USR1, $$) } }.each do |name, order|
    check "after #{name} a worker finishes its requests beside its successor" do
      waiting = start(server, "/wait")
      order.call(pid = arrivals.receive)
      successor_of(pid.to_s, kept)
      passes << :go
      assert_equal pid.to_s, waiting.response.body
    end
  end

  check "a worker that exits, or holds too much, is replaced" do
    assert_equal [500, 200], %w[/exit /garbage].map { server.get(it).status }
    successor_of(kept.get("/grow").body, kept)
    assert_equal [5], figures(:restarts)
  end
  kept.close
end

serving(Probe, arrivals, passes, request_timeout: 0.05) do |server|
  check "a request that takes too long gets 503, and its worker is replaced if it will not end" do
    assert_equal [503, [0]], [server.get("/sleep").status, figures(:restarts)]
    assert_equal 503, server.get("/stuck").status
    eventually { figures(:restarts) == [1] }
    passes << :go
  end
end
