# Timeouts on the scheduler's own timers, with no watcher thread.
module Timeout
  VERSION = "0.6.0"

  # Unwinds the block of one `timeout`, past any `rescue` of StandardError inside it.
  class ExitException < Exception # rubocop:disable Lint/InheritException
    def exception(*) = self
  end

  class Error < RuntimeError
  end

  def self.timeout(seconds, error_class = nil, message = nil, &block)
    return yield(seconds) if seconds.nil? || seconds.zero?
    raise ArgumentError, "Timeout sec must be a non-negative number" if 0 > seconds

    message ||= "execution expired"
    scheduler = Fiber.current_scheduler
    return scheduler.timeout_after(seconds, error_class || Error, message, &block) if scheduler.respond_to?(:timeout_after)

    # What to raise, until the block has ended; the exception, once the alarm has rung; and whether a finalizer asks.
    request = [error_class || ExitException, message, nil, Primitive.in_finalizer?]
    alarm = Primitive.set_alarm(seconds, request)
    begin
      yield seconds
    rescue ExitException => unwinding
      raise if error_class || !Primitive.identical?(unwinding, request[2])

      raise Error, message
    ensure
      request[0] = nil
      Primitive.cancel_alarm(alarm)
    end
  end

  private def timeout(...) = Timeout.timeout(...)
end

class << Primitive
  def alarm_rang(request)
    error_class, message = request
    return unless error_class

    request[2] = make_exception(error_class, message)
    # Interrupts wait for a finalizer to end, but its own timeout must not.
    raise request[2] if request[3] && in_finalizer?

    thread_interrupt(Thread.current, request[2])
  end
end
