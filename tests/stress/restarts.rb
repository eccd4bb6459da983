# Has a supervisor restart a child that opens files and sockets and leaves them open, and checks that
# descriptors, OS threads and memory stay flat. It reads /proc, so it needs Linux.
#
#   rutile tests/stress/restarts.rb [RESTARTS]
require "socket"

RESTARTS = Integer(ARGV.fetch(0, 10_000))

def careless(started, orders)
  held = [File.open(__FILE__), *UNIXSocket.pair, TCPServer.new("127.0.0.1", 0), *IO.pipe]
  reader = Thread.new { held[1].read }
  Thread.pass until reader.stop?
  started << true
  raise "crashing with #{held.size} descriptors open" if orders.receive
end

def usage
  status = File.read("/proc/self/status")
  { descriptors: Dir.children("/proc/self/fd").size, threads: status[/Threads:\s+(\d+)/, 1].to_i, kib: status[/VmRSS:\s+(\d+)/, 1].to_i }
end

started, orders = Channel.new(0), Array.new(2) { Channel.new(0) }
supervisor = Supervisor.new(:one_for_all)
supervisor.restart_policy(backoff_ms: 0)
# The first crashes, and the second is interrupted for it.
orders.each { |own| supervisor.add_child(method(:careless), started, own) }
2.times { started.receive }

before, after = [RESTARTS / 5, RESTARTS - RESTARTS / 5].map do |count|
  count.times do
    orders[0] << true
    2.times { started.receive }
  end
  GC.start
  usage
end
supervisor.stop(0)

puts "after #{RESTARTS / 5} restarts: #{before}", "after #{supervisor.restart_count(0)}: #{after}"
raise "descriptors leak" if after[:descriptors] > before[:descriptors]
# The timer thread may not have started at first.
raise "OS threads leak" if after[:threads] > before[:threads] + 1
raise "memory leaks" if after[:kib] > before[:kib] + 8192
