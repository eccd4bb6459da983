# The side of the fiber scheduler interface that calls the hooks for sleeps, locks, queues and joins.
class Fiber
  class << self
    def scheduler = Primitive.thread_scheduler(Thread.current)

    def set_scheduler(scheduler)
      unless scheduler.nil?
        missing = %i[block unblock io_wait kernel_sleep].find { |hook| !scheduler.respond_to?(hook) }
        raise ArgumentError, "Scheduler must implement ##{missing}" if missing

        Primitive.warn("Scheduler should implement #fiber_interrupt") unless scheduler.respond_to?(:fiber_interrupt)
      end
      Primitive.close_fiber_scheduler
      Primitive.set_ivar(Primitive, :fiber_scheduler_used, true)
      Primitive.thread_scheduler(Thread.current, scheduler)
    end

    def schedule(...)
      (scheduler or raise "No scheduler is available!").fiber(...)
    end
  end
end

class << Primitive
  def close_fiber_scheduler
    scheduler = thread_scheduler(Thread.current) or return
    begin
      hook = %i[scheduler_close close].find { |name| scheduler.respond_to?(name) }
      scheduler.__send__(hook) if hook
    ensure
      thread_scheduler(Thread.current, nil)
    end
  end

  def sleep_in_scheduler(scheduler, *duration)
    started = Time.monotonic
    scheduler.kernel_sleep(*duration)
    (Time.monotonic - started).round
  end

  def block_in_scheduler(wait, blocker, timeout)
    begin
      announce_wakes
      thread_scheduler(Thread.current).block(blocker, timeout)
      has_returned = true
    ensure
      abandon_scheduled_wait(wait) unless has_returned
    end
    finish_scheduled_wait(wait)
  end

  def unblock_in_scheduler(*wakes)
    wakes.each_slice(3) { |scheduler, blocker, fiber| scheduler&.unblock(blocker, fiber) }
  end
end
