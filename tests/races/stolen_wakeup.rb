# A waiter trusts its wakeup, but another consumer got there first.
# switches: 1
FIXED = ARGV.include?("fixed")

lock, filled, items = Mutex.new, ConditionVariable.new, []
take = lambda do
  lock.synchronize do
    filled.wait(lock) if items.empty?
    filled.wait(lock) while FIXED && items.empty?
    items.pop or raise "woke to nothing"
  end
end
give = -> { lock.synchronize { items << :item; filled.signal } }

first = Thread.new(&take)
second = Thread.new { give.call; take.call; give.call }
producer = Thread.new { give.call }
[first, second, producer].each(&:join)
