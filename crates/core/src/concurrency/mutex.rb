class Thread
  class Mutex
    # Core Ruby has no interrupt points, so nothing can come between taking the lock and the `ensure`.
    def synchronize
      raise ThreadError, "must be called with a block" unless block_given?

      Primitive.lock(self)
      begin
        yield
      ensure
        Primitive.unlock(self)
      end
    end

    def sleep(timeout = nil) = Primitive.sleep_unlocked(self, self, timeout)
  end

  class ConditionVariable
    def wait(mutex, timeout = nil)
      place = Primitive.condition_enlist(self)
      begin
        Primitive.stock_mutex?(mutex) ? Primitive.sleep_unlocked(mutex, self, timeout) : mutex.sleep(timeout)
      ensure
        Primitive.condition_delist(self, place)
      end
    end

    def marshal_dump = raise(TypeError, "can't dump #{self.class}")
    undef_method :initialize_copy
  end

  Queue.undef_method :initialize_copy
end

class << Primitive
  def sleep_unlocked(mutex, awaited, timeout)
    limit = deadline(timeout) unless timeout.nil?
    unlock_to_sleep(mutex)
    begin
      doze(awaited, limit)
    ensure
      relock(mutex)
    end
  end
end

Mutex = Thread::Mutex
ConditionVariable = Thread::ConditionVariable
