require_relative "../check"
require "monitor"

check "waiting leaves a monitor at every depth, and comes back to the same" do
  monitor = Monitor.new
  changed = monitor.new_cond
  ready = false
  waiter = Thread.new do
    monitor.synchronize { monitor.synchronize { changed.wait_until { ready } }; monitor.mon_owned? }
  end
  Thread.pass until waiter.stop?
  monitor.synchronize { ready = true; changed.signal }
  assert_equal [true, false], [waiter.value, monitor.mon_locked?]
end

check "a signal is not spent on a waiter that has timed out" do
  lock, condition = Mutex.new, ConditionVariable.new
  hasty = Thread.new { lock.synchronize { condition.wait(lock, 0.001) } }
  patient = Thread.new { lock.synchronize { condition.wait(lock); :woken } }
  hasty.join
  Thread.pass until patient.stop?
  condition.signal
  assert_equal [nil, :woken], [hasty.value, patient.value]
end

check "a sized queue times out, and closing fails its pushers" do
  queue = SizedQueue.new(1) << 1
  assert_equal nil, queue.push(2, timeout: 0.001)
  pusher = Thread.new { assert_raises(ClosedQueueError) { queue << 3 } }
  Thread.pass until pusher.stop?
  queue.close
  pusher.join
  assert_equal [1, nil], [queue.pop, queue.pop]
end

check "a wait that is interrupted takes the lock back, and uses no signal up" do
  [Mutex.new, Monitor.new].each do |lock|
    condition = Mutex === lock ? ConditionVariable.new : lock.new_cond
    wait = -> { Mutex === lock ? condition.wait(lock) : condition.wait }
    first, second = Array.new(2) do
      Thread.new do
        lock.synchronize do
          wait.call && :signalled
        rescue IOError
          Mutex === lock ? lock.owned? : lock.mon_owned?
        end
      end.tap { |thread| Thread.pass until thread.stop? }
    end
    first.raise(IOError)
    assert_equal true, first.value
    lock.synchronize { condition.signal }
    assert_equal :signalled, second.value
  end
end

check "a wait without the lock raises, and leaves no waiter behind" do
  mutex, condition = Mutex.new, ConditionVariable.new
  assert_raises(ThreadError) { condition.wait(mutex) }
  assert !mutex.locked?
end
