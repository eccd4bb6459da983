class Thread
  class Mutex
    # Core Ruby has no interrupt points, so nothing can come between taking the lock and the `ensure`.
    def synchronize
      raise ThreadError, "must be called with a block" unless block_given?

      Primitive.lock_quietly(self) or Primitive.lock(self)
      begin
        yield
      ensure
        Primitive.unlock_quietly(self) or Primitive.unlock(self)
      end
    end

    def sleep(timeout = nil)
      limit = Primitive.deadline(timeout) unless timeout.nil?
      Primitive.unlock_to_sleep(self)
      begin
        Primitive.doze(self, limit)
      ensure
        Primitive.relock(self)
      end
    end
  end

  class ConditionVariable
    def wait(mutex, timeout = nil)
      return Primitive.condition_wait_in_sleep(self, mutex, timeout) unless Primitive.stock_mutex?(mutex)

      limit = Primitive.deadline(timeout) unless timeout.nil?
      place = Primitive.condition_enter(self, mutex)
      begin
        Primitive.doze(self, limit)
      ensure
        Primitive.condition_leave(self, place, mutex)
      end
    end

    def marshal_dump = raise(TypeError, "can't dump #{self.class}")
    undef_method :initialize_copy
  end

  Queue.undef_method :initialize_copy
end

class << Primitive
  def condition_wait_in_sleep(condition, sleeper, timeout)
    place = condition_enlist(condition)
    begin
      sleeper.sleep(timeout)
    ensure
      condition_delist(condition, place)
    end
  end
end

Mutex = Thread::Mutex
ConditionVariable = Thread::ConditionVariable
