# Two threads read a counter, then write it back.
# switches: 1
FIXED = ARGV.include?("fixed")

class Counter
  def initialize = (@count = 0; @lock = Mutex.new)
  def count = @count
  def add = FIXED ? @lock.synchronize { @count = count + 1 } : @count = count + 1
end

counter = Counter.new
Array.new(2) { Thread.new { counter.add } }.each(&:join)
raise "counted #{counter.count}" unless counter.count == 2
