# Requests to a Ractor that answers on a port, there and back.
Warning[:experimental] = false
CALLS = 200_000

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
answers = Ractor::Port.new
accumulator = Ractor.new(answers) do |out|
  total = 0
  while (amount = Ractor.receive)
    out << (total = ((total * 31) + amount) % 1_000_000_007)
  end
end
checksum = 0
CALLS.times { |i| checksum = (accumulator << i) && answers.receive }
(accumulator << nil).join
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts checksum
$stderr.puts format("seconds %.6f", elapsed)
