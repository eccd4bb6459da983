# Every access takes the lock, but the check and the withdrawal take it apart.
# switches: 1
FIXED = ARGV.include?("fixed")

lock = Monitor.new
balance = 100
withdraw = lambda do
  enough = lock.synchronize { balance >= 100 }
  lock.synchronize { balance -= 100 } if enough
end
Array.new(2) { Thread.new { FIXED ? lock.synchronize(&withdraw) : withdraw.call } }.each(&:join)
raise "overdrawn: #{balance}" if balance < 0
