# The hooks of a fiber scheduler that read, write, wait for and close streams.
class << Primitive
  def io_scheduled_wait(scheduler, io, events, timeout)
    io_in_hook(scheduler, io) { guarded_hook(timeout) { |limit| scheduler.io_wait(io, events, limit) } }
  end

  # Lists the fiber with the stream while a hook runs, so that a close can interrupt it.
  def io_in_hook(scheduler, io)
    # Only the scheduler's own loop can act on an interrupt that it has masked.
    yield_to_scheduler(scheduler) if Thread.pending_interrupt?
    raise IOError, "closed stream#{heap_note(io)}" if io.closed?

    waiting = ivar(io, :waiting_fibers) || set_ivar(io, :waiting_fibers, {}.compare_by_identity)
    fiber = Fiber.current
    return yield if waiting.key?(fiber)

    begin
      waiting[fiber] = nil
      yield
    ensure
      waiting.delete(fiber)&.close
    end
  end

  # The bytes that a reading hook gave, or a negated errno.
  def io_hooked_read(scheduler, hook, io, length, *position)
    bytes = "\0".b * length
    count = io_lend_to_hook(scheduler, hook, io, bytes, 0, position)
    count < 0 ? count : bytes.byteslice(0, count)
  end

  # How many bytes a writing hook took, or a negated errno.
  def io_hooked_write(scheduler, hook, io, text, *position)
    io_lend_to_hook(scheduler, hook, io_flush(io), text.b, IO::Buffer::READONLY, position)
  end

  def io_lend_to_hook(scheduler, hook, io, bytes, flags, position)
    buffer = IO::Buffer.allocate
    buffer_attach(buffer, bytes, 0, bytes.bytesize, flags | IO::Buffer::LOCKED)
    count = buffer_lend(buffer) { io_in_hook(scheduler, io) { scheduler.__send__(hook, io, buffer, *position, 0, 0) } }
    [to_long(count), bytes.bytesize].min
  end

  def io_unless_again(result) = result != -Errno::EAGAIN::Errno && result

  # The scheduler may take over the closing of the descriptor.
  def io_close_scheduled(io)
    io_interrupt_fibers(io) if ivar(io, :waiting_fibers)
    scheduler = scheduler_with(:io_close)
    return unless scheduler && !io_closed?(io) && io_fd(io) > 2 && io_flags(io) & Primitive::IO_AUTOCLOSE != 0

    io_set_flag(io, Primitive::IO_AUTOCLOSE, false) if scheduler.io_close(io_fd(io_flush(io)))
  end

  # The descriptor stays open until the fibers have left, since their schedulers may still be watching it.
  def io_interrupt_fibers(io)
    set_ivar(io, :is_closing, true)
    waiting = ivar(io, :waiting_fibers)
    departures = waiting.keys.filter_map do |fiber|
      thread = fiber_thread(fiber)
      scheduler = thread_scheduler(thread)
      next if fiber.equal?(Fiber.current) || !waiting.key?(fiber) || !scheduler.respond_to?(:fiber_interrupt)

      departure = waiting[fiber] ||= Thread::Queue.new
      scheduler.fiber_interrupt(fiber, IOError.new("stream closed in another thread"))
      # A blocking fiber would keep its own thread's scheduler from running.
      departure if Fiber.current_scheduler || !thread.equal?(Thread.current)
    end
    without_guards { departures.each(&:pop) }
  end
end
