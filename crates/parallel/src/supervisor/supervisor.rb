class Rutile::Supervisor
  def add_child(callable, *arguments, **keywords)
    callable = Primitive.checked_callable(callable, arguments, keywords)
    Primitive.watch_crashes(self)
    Primitive.add_supervised_child(self, callable, arguments, nil)
  end

  def add_actor(actor_class, *arguments, **keywords)
    raise TypeError, "wrong argument type #{Primitive.describe(actor_class)} (expected Class)" unless Class === actor_class

    arguments << Hash.ruby2_keywords_hash(keywords) unless keywords.empty?
    actor = Primitive.new_actor(Rutile::Actor)
    Primitive.watch_crashes(self)
    Primitive.add_supervised_child(self, :run_actor, [*arguments, actor_class, actor], actor)
    actor
  end

  def add_thread(&body)
    raise ArgumentError, "called without a block" unless body

    orders = Rutile::Channel.new(8)
    Primitive.watch_crashes(self)
    # Masked from their start, so that no kill can come before a thread's `ensure`.
    Thread.handle_interrupt(Object => :never) do
      index, child = Primitive.add_supervised_thread(self, orders)
      Thread.new { Primitive.keep_thread(child, orders, body) }
      index
    end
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
  def keep_thread(child, orders, body)
    while (pause = conclude_thread_attempt(child, *attempt_in_thread(child, orders, body)))
      Thread.handle_interrupt(Object => :immediate) { orders.receive(timeout: pause) }
      break unless restart_supervised_thread(child, orders)
    end
  ensure
    end_supervised_thread(child)
  end

  # Gives whether it was interrupted, its exception, and the description of that.
  def attempt_in_thread(child, orders, body)
    is_interrupted = error = nil
    attempt = Thread.new do
      begin_thread_attempt(child)
      Thread.handle_interrupt(Object => :immediate) { body.call }
      is_interrupted = false
    rescue Exception => error # rubocop:disable Lint/RescueException
      error = nil if SystemExit === error
    ensure
      orders << :ended
    end
    until Thread.handle_interrupt(Object => :immediate) { orders.receive } == :ended
      is_interrupted = true if is_interrupted.nil?
      attempt.kill
    end
    thread_await(attempt)
    [is_interrupted, error, error && (describe_failure(error) rescue nil)]
  ensure
    attempt&.kill
  end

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
