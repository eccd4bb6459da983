# Waiting for streams to be ready.
class IO
  def self.select(readers, *rest)
    Primitive.check_argument_count(rest.size + 1, 1, 4)
    scheduler = Primitive.scheduler_with(:io_select)
    scheduler ? scheduler.io_select(readers, *rest) : Primitive.io_select_lists([readers, rest[0], rest[1]], rest[2])
  end

  def wait_readable(timeout = nil)
    Primitive.io_readable_fd(self)
    self if Primitive.io_wait_for(self, READABLE, timeout)
  end

  def wait_writable(timeout = nil)
    Primitive.io_writable_fd(@write_side || self)
    self if Primitive.io_wait_for(@write_side || self, WRITABLE, timeout)
  end

  def wait_priority(timeout = nil)
    Primitive.io_readable_fd(self)
    self if Primitive.io_wait_for(self, PRIORITY, timeout)
  end

  def wait(*arguments)
    modes, numbers = arguments.partition { |argument| Primitive.is_a?(argument, Symbol) }
    if modes.empty? && numbers.size == 2
      events = Primitive.to_c_int(numbers[0])
      raise ArgumentError, "Events must be positive integer!" unless events > 0

      return Primitive.io_wait_for(self, events, numbers[1])
    end
    raise ArgumentError, "timeout given more than once" if numbers.size > 1

    events = modes.map { |mode| Primitive.io_events(mode) }.inject(:|)
    self if Primitive.io_wait_for(self, events || READABLE, numbers[0])
  end
end

class << Primitive
  def io_holds_input?(io) = Primitive.io_buffered(io) > 0 || Primitive.ivar(io, :decoder)&.output&.empty? == false

  def io_select_lists(lists, timeout, &)
    timeout = Primitive.io_interval(timeout)
    ready = Primitive.io_select_at_once(lists)
    return ready || nil if ready || (false == ready && timeout == 0)

    lists = lists.map do |list|
      unless list.nil? || Primitive.is_a?(list, Array)
        raise TypeError, "wrong argument type #{Primitive.describe(list)} (expected Array)"
      end

      list || []
    end
    watched = lists.zip([IO::READABLE, IO::WRITABLE, IO::PRIORITY]).flat_map do |list, events|
      list.map do |object|
        next [object, events] if Rutile::Channel === object

        io = Primitive.to_io(object)
        [(Primitive.ivar(io, :write_side) if events == IO::WRITABLE) || io, events]
      end
    end
    ready = Primitive.io_select(watched, timeout, &) or return

    lists.map { |list| list.select { ready.shift != 0 } }
  end

  def io_events(mode)
    case mode
    when :r, :read, :readable then IO::READABLE
    when :w, :write, :writable then IO::WRITABLE
    when :rw, :read_write, :readable_writable then IO::READABLE | IO::WRITABLE
    else raise ArgumentError, "unsupported mode: #{mode}"
    end
  end

  # Seconds as a Float, or nil for no limit.
  def io_interval(seconds)
    return if seconds.nil?
    unless Primitive.is_a?(seconds, Numeric)
      raise TypeError, "can't convert #{Primitive.class_name(seconds)} into time interval"
    end

    seconds = seconds.to_f
    raise RangeError, "NaN out of Time range" if seconds.nan?
    raise ArgumentError, "time interval must not be negative" if seconds < 0

    seconds if seconds.finite?
  end

  # Where every operation that cannot go on waits. It may return early, so the caller tries again.
  def io_await(io, events)
    timeout = Primitive.ivar(io, :timeout)
    scheduler = Primitive.io_scheduler
    ready =
      if scheduler
        io_scheduled_wait(scheduler, io, events, timeout)
      else
        Primitive.wait_io(Primitive.io_fd(io), events, timeout&.to_f)
      end
    raise IO::TimeoutError, "Blocking operation timed out!" if timeout && !ready
  end

  def io_scheduler = (Fiber.current_scheduler if @fiber_scheduler_used)

  # The events that are ready, or nil if the time ran out.
  def io_wait_for(io, events, timeout)
    seconds = io_interval(timeout.nil? ? Primitive.ivar(io, :timeout) : timeout)
    return IO::READABLE if events & IO::READABLE != 0 && io_holds_input?(io)

    scheduler = Primitive.io_scheduler
    ready = scheduler ? io_scheduled_wait(scheduler, io, events, timeout) : io_select([[io, events]], seconds)&.first
    ready == true ? events : ready || nil
  end

  # Takes pairs of a stream and events, and gives the ready events of each once any has some. A block does the waiting.
  def io_select(watched, seconds)
    Primitive.blocking_point
    deadline = seconds && (Process.clock_gettime(Process::CLOCK_MONOTONIC) + seconds)
    channels, streams = watched.partition { |object, _| Rutile::Channel === object }
    while true
      descriptors = streams.flat_map { |io, events| [Primitive.io_fd(io), events] }
      found = sys(Primitive.io_poll(descriptors))
      ready = watched.map do |object, events|
        Rutile::Channel === object ? channel_ready_events(object, events) : io_ready_events(object, events, found.shift)
      end
      return ready if ready.any? { |events| events != 0 }

      left = deadline && (deadline - Process.clock_gettime(Process::CLOCK_MONOTONIC))
      return if left && left <= 0
      next yield descriptors, channels.flatten(1), left if block_given?

      channels.empty? ? Primitive.io_wait_any(descriptors, left) : Primitive.watch_channels(channels.flatten(1), descriptors, left)
    end
  end

  def channel_ready_events(channel, events) = events != IO::PRIORITY && channel_ready?(channel, events) ? events : 0

  # An error or a hang-up counts as ready, since the operation would not wait.
  def io_ready_events(io, events, found)
    raise Errno::EBADF if found & Primitive::POLLNVAL != 0

    found |= IO::READABLE if found & (Primitive::POLLERR | Primitive::POLLHUP) != 0 || io_holds_input?(io)
    found |= IO::WRITABLE if found & Primitive::POLLERR != 0
    found & events
  end
end
