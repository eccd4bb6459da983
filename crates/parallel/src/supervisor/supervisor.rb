class Rutile::Supervisor
  def add_child(callable, *arguments, **keywords)
    callable = Primitive.checked_callable(callable, arguments, keywords)
    Primitive.watch_crashes(self)
    Primitive.add_supervised_child(self, callable, arguments)
  end

  def on_crash(&handler)
    raise ArgumentError, "called without a block" unless handler

    @crash_handler = handler
    Primitive.watch_crashes(self)
    self
  end

  def join
    Primitive.await_supervisor(self)
    Primitive.await_crash_handler(self, nil)
    failure = Primitive.supervisor_failure(self)
    raise Rutile::SupervisorError, failure if failure

    self
  end

  def stop(timeout_ms = nil)
    had_to_interrupt = !Primitive.stop_supervisor(self, timeout_ms) && Primitive.interrupt_supervisor(self)
    Primitive.await_supervisor(self)
    Primitive.await_crash_handler(self, timeout_ms && (timeout_ms / 1000.0))
    !had_to_interrupt
  end
end

class << Primitive
  # For each supervisor with an `on_crash` block and a running child, the thread that calls the block.
  def crash_watchers = @crash_watchers ||= {}.compare_by_identity

  def watch_crashes(supervisor)
    return if !Primitive.ivar(supervisor, :crash_handler) || crash_watchers[supervisor]&.alive?

    Primitive.handle_crashes(supervisor, true)
    crash_watchers[supervisor] = Thread.new { deliver_crashes(supervisor) }
  end

  def deliver_crashes(supervisor)
    while (news = Primitive.next_crash(supervisor))
      deliver_crash(Primitive.ivar(supervisor, :crash_handler), *news) if Array === news
    end
  ensure
    crash_watchers.delete(supervisor)
    Primitive.handle_crashes(supervisor, false)
  end

  def deliver_crash(handler, index, error)
    handler.call(index, error)
  rescue SystemExit
    raise
  rescue Exception => failure # rubocop:disable Lint/RescueException -- later crashes must still be handled
    $stderr.write("rutile: on_crash failed for child #{index}:\n")
    report_exception(failure)
    report_exception(error) unless Primitive.identical?(failure, error)
  end

  def forget_crash_handler(supervisor)
    Primitive.set_ivar(supervisor, :crash_handler, nil)
    Primitive.handle_crashes(supervisor, false)
  end

  def await_crash_handler(supervisor, seconds)
    watcher = @crash_watchers&.[](supervisor)
    watcher.join(seconds) unless watcher.nil? || Primitive.identical?(watcher, Thread.current)
  end

  # Gives nil if there is none.
  def await_a_crash_handler = @crash_watchers&.each_value&.find(&:alive?)&.join
end
