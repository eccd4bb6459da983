# Calls of an actor, there and back.
CALLS = 200_000

class Accumulator
  def initialize = @total = 0
  def add(amount) = @total = ((@total * 31) + amount) % 1_000_000_007
end

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
supervisor = Supervisor.new
accumulator = supervisor.add_actor(Accumulator)
checksum = 0
CALLS.times { |i| checksum = accumulator.call(:add, i) }
supervisor.stop
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts checksum
$stderr.puts format("seconds %.6f", elapsed)
