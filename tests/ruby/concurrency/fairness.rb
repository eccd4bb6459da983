require_relative "../check"

check "a waiter gets a lock that another thread keeps taking" do
  lock = Mutex.new
  done = false
  hog = Thread.new { lock.synchronize { 200.times { nil } } until done }
  Thread.pass
  lock.synchronize { done = true }
  assert hog.join(60)
end

check "a killed waiter passes its turn on" do
  queue = Queue.new
  first, second = Array.new(2) { Thread.new { queue.pop }.tap { |thread| Thread.pass until thread.stop? } }
  queue << :item
  first.kill
  assert_equal [:item], [first, second].map { |thread| thread.join(60) && thread.value }.compact
end

check "endless core loops are preempted" do
  [-> { (1..).each(&:itself) }, -> { loop(&:nil?) }, -> { [1].cycle { nil } }, -> { 1.step { nil } }].each do |endless|
    thread = Thread.new { endless.call rescue nil }
    Thread.pass
    assert thread.kill.join(60)
  end
end

check "an increment is never torn" do
  counter = Class.new { attr_reader :count; def add = @count = (@count || 0) + 1 }.new
  Array.new(4) { Thread.new { 20_000.times { counter.add } } }.each(&:join)
  assert_equal 80_000, counter.count
end
