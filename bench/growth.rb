# Runs each kind of work at a usual size and at ten times that, and prints how much its CPU time and peak memory grow. What
# an empty program takes is left out of both. It reads /proc.
#
#   target/release/rutile bench/growth.rb [NAME...]
require "rbconfig"

WORK = {
  "threads" => [50_000, "queue = Queue.new; all = Array.new(N) { Thread.new { queue.pop } }; Thread.pass; queue.close; all.each(&:join)"],
  "fibers" => [50_000, "Array.new(N) { Fiber.new { Fiber.yield }.tap(&:resume) }.each(&:resume)"],
  "timers" => [50_000, "all = Array.new(N) { |n| Thread.new { sleep 1000 + (n * 7919 % N) } }; Thread.pass; all.each(&:kill).each(&:join)"],
  "messages" => [100_000, "box = Channel.new(N); N.times { |n| box << [n, 'text'] }; box.close; Thread.new(->(all) { all.each.count }, box).join"],
  "heap" => [500_000, "Array.new(N) { |n| [n, n.to_s] }"],
  "source lines" => [20_000, 'eval(Array.new(N) { |n| format("def m%d(a) = a + %d", n, n) }.join("\n"))']
}.freeze
REPORT = 'puts Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID), File.read("/proc/self/status")[/VmHWM:\s+(\d+)/, 1].to_i / 1024.0'.freeze

# The least seconds and MiB of three runs.
def cost(code, size)
  runs = Array.new(3) { IO.popen([RbConfig.ruby, "-e", "N = #{size}", "-e", code, "-e", REPORT], &:readlines) }
  abort "it failed: #{code}" if runs.any?(&:empty?)
  runs.transpose.map { |figures| figures.map(&:to_f).min }
end

abort "the names are #{WORK.keys.join(", ")}" unless (ARGV - WORK.keys).empty?
empty = cost("nil", 0)
puts "| Work | Usual size | CPU seconds | At ten times | MiB | At ten times |", "|---|--:|--:|--:|--:|--:|"
(ARGV.empty? ? WORK : WORK.slice(*ARGV)).each do |name, (size, code)|
  seconds, memory = empty.zip(cost(code, size), cost(code, size * 10)).map { |none, usual, large| [usual - none, (large - none) / (usual - none)] }
  puts format("| %s | %d | %.3f | %.1f× | %.0f | %.1f× |", name, size, *seconds, *memory)
end
