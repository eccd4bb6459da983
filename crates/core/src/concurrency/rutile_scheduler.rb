# A fiber scheduler on the heap's own event loop.
#
# Fibers switch by `transfer`, so one that waits inside a nested fiber does not yield to its resumer. The hub is the fiber
# that entered the scheduler from outside. Control returns to it whenever a fiber waits or ends.
class Rutile::FiberScheduler
  def initialize
    @reactor = Primitive.reactor_new
    # By the reactor's number: the fiber to continue, or a Proc to call.
    @actions = {}
    @waits = {}.compare_by_identity
    # Fibers inside `Fiber.schedule`, which go on once the new fiber waits.
    @parents = []
  end

  def fiber(**options, &)
    fiber = Fiber.new(**options, blocking: false, &)
    if @hub
      @parents << Fiber.current
      fiber.transfer
    else
      as_hub { enter { fiber.transfer } }
    end
    fiber
  end

  def run
    raise FiberError, "the scheduler is already running" if @hub

    as_hub do
      enter { nil }
      turn until @waits.empty?
    end
    nil
  end

  def close = (run unless @hub)
  def block(_blocker, timeout = nil) = Primitive.fiber_woken?(Fiber.current) || suspend(timeout) != 0
  def kernel_sleep(duration = nil) = block(nil, Primitive.io_interval(duration))
  def yield = suspend(0) && nil
  def blocking_operation_wait(operation) = operation.call

  def unblock(_blocker, fiber)
    wait = @waits[fiber]
    Primitive.reactor_end(@reactor, wait) if wait
  end

  def io_wait(io, events, timeout = nil)
    ready = suspend(timeout || io.timeout, [Primitive.io_fd(io), events]) & events
    ready != 0 && ready
  end

  def io_select(readers, writers = nil, urgent = nil, timeout = nil)
    Primitive.io_select_lists([readers, writers, urgent], timeout) do |descriptors, channels, seconds|
      next Primitive.in_helper_thread { Primitive.watch_channels(channels, descriptors, seconds) } unless channels.empty?

      Primitive.guarded_hook(seconds) { |limit| suspend(limit, descriptors) }
    end
  end

  def timeout_after(duration, error_class, *arguments)
    fiber = Fiber.current
    timer = Primitive.reactor_open(@reactor, duration)
    @actions[timer] = proc { fiber.raise(error_class, *arguments) }
    yield duration
  ensure
    forget(timer) if timer
  end

  # The exception is dropped if the fiber's present wait ends first, lest it hit an unrelated one.
  def fiber_interrupt(fiber, exception)
    wait = @waits[fiber] or return
    notice = Primitive.reactor_open(@reactor, nil)
    @actions[notice] = proc { fiber.raise(exception) if @waits[fiber] == wait }
    Primitive.reactor_end(@reactor, notice)
  end

  def inspect = "#<#{self.class} #{@waits.size} waiting>"

  private

  def as_hub
    @hub = Fiber.current
    yield
  ensure
    @hub = nil
  end

  def enter
    yield
    while (parent = @parents.pop)
      parent.transfer if parent.alive?
    end
  end

  # Gives the events that ended the wait: none for a timeout. With no hub to go back to, the fiber becomes it.
  def suspend(timeout, descriptors = nil)
    fiber = Fiber.current
    wait = @waits[fiber] = Primitive.reactor_open(@reactor, timeout)
    @actions[wait] = fiber
    descriptors&.each_slice(2) { |fd, events| Primitive.reactor_watch(@reactor, wait, fd, events) }
    return @hub.transfer || 0 if @hub && !@hub.equal?(fiber)

    events = nil
    @actions[wait] = proc { |ready| events = ready }
    as_hub { turn until events }
    events
  ensure
    @waits.delete(fiber)
    forget(wait) if wait
  end

  def forget(wait)
    @actions.delete(wait)
    Primitive.reactor_forget(@reactor, wait)
  end

  def turn
    Primitive.interrupt_point
    count = Primitive.reactor_turn(@reactor)
    return unless Integer === count

    count.times do
      wait, events = Primitive.reactor_take(@reactor)
      action = @actions.delete(wait) or next
      enter { Fiber === action ? action.transfer(events) : action.call(events) }
    end
  end
end
