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

  # The scheduler that this fiber waits through, if it has the optional hook.
  def scheduler_with(hook)
    scheduler = Fiber.current_scheduler if @fiber_scheduler_used
    scheduler if !scheduler.nil? && scheduler.respond_to?(hook)
  end

  def yield_to_scheduler(scheduler) = scheduler.respond_to?(:yield) ? scheduler.yield : scheduler.kernel_sleep(0)

  # Yields the timeout for a hook that waits. Under a guard it is cut to the deadline, and a cancellation calls `unblock`.
  def guarded_hook(timeout)
    return yield(timeout) unless guarded?

    outcome = nil
    park_in_hook(proc { |limit| outcome = [yield(limit)] }, timeout) until outcome
    outcome[0]
  end

  def offload_in_scheduler(scheduler, job)
    begin
      scheduler.blocking_operation_wait(-> { await_operation(job) })
      has_returned = true
    ensure
      retract_operation(job) unless has_returned
    end
    finish_operation(job)
  end

  def in_helper_thread(&)
    helper = Thread.new(&)
    helper.report_on_exception = false
    helper.value
  ensure
    helper&.kill
  end

  def sleep_in_scheduler(scheduler, *duration)
    started = Time.monotonic
    guarded? ? guarded_hook(io_interval(duration[0])) { scheduler.kernel_sleep(*it) } : scheduler.kernel_sleep(*duration)
    (Time.monotonic - started).round
  end

  def block_in_scheduler(wait, blocker, timeout, is_sleep)
    begin
      announce_wakes
      scheduler = thread_scheduler(Thread.current)
      # The guards are watching this wait, and must not turn to one that the hook makes.
      guarded? ? without_guards { call_wait_hook(scheduler, blocker, timeout, is_sleep) } : call_wait_hook(scheduler, blocker, timeout, is_sleep)
      has_returned = true
    ensure
      abandon_scheduled_wait(wait) unless has_returned
    end
    finish_scheduled_wait(wait)
  end

  def call_wait_hook(scheduler, blocker, timeout, is_sleep)
    return blocker.call(timeout) if Proc === blocker

    is_sleep ? scheduler.kernel_sleep(timeout) : scheduler.block(blocker, timeout)
  end

  def unblock_in_scheduler(*wakes)
    wakes.each_slice(3) { |scheduler, blocker, fiber| scheduler&.unblock(blocker, fiber) if fiber_woken?(fiber) }
  end
end
