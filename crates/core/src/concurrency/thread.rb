class Thread
  class << self
    def exit = Thread.current.kill
    def kill(thread) = Primitive.thread_fiber(thread) && thread.kill
    def report_on_exception = !Primitive.ivar(Primitive, :threads_are_quiet)
    def abort_on_exception = Primitive.ivar(Primitive, :threads_abort) || false
    def pending_interrupt?(kind = nil) = Thread.current.pending_interrupt?(kind)

    def report_on_exception=(setting)
      Primitive.set_ivar(Primitive, :threads_are_quiet, !setting)
      setting # rubocop:disable Lint/Void -- `send` gives it
    end

    def abort_on_exception=(setting)
      Primitive.set_ivar(Primitive, :threads_abort, setting ? true : false)
      setting # rubocop:disable Lint/Void -- `send` gives it
    end

    def stop
      if Primitive.thread_count == 1
        raise ThreadError, "stopping only thread\n\tnote: use sleep to stop forever"
      end

      Primitive.doze(nil, nil)
      nil
    end

    def handle_interrupt(mask)
      Kernel.raise ArgumentError, "block is needed." unless block_given?

      Primitive.push_interrupt_mask(mask)
      begin
        Primitive.check_interrupts
        yield nil
      ensure
        Primitive.pop_interrupt_mask
        Primitive.check_interrupts
      end
    end
  end

  def raise(*arguments, **keywords)
    return unless alive?

    is_current = Primitive.identical?(self, Thread.current)
    arguments = [RuntimeError, ""] if arguments.empty? && keywords.empty?
    exception = Primitive.make_exception(*arguments, **keywords)
    Primitive.thread_interrupt(self, exception)
    is_current ? Primitive.check_interrupts : Thread.pass
    nil
  end

  def run
    wakeup
    Thread.pass
    self
  end

  def pending_interrupt?(kind = nil)
    pending = Primitive.thread_pending(self)
    return !pending.empty? if kind.nil? || pending.empty?
    Kernel.raise TypeError, "class or module required for rescue clause" unless Module === kind

    pending.any?(kind)
  end

  # Only a heap's main thread counts as having an OS thread, as on CRuby's M:N scheduler.
  def native_thread_id = (Primitive.os_thread_id if Primitive.identical?(self, Thread.main))

  def name = Primitive.thread_name(self)

  def name=(name)
    unless name.nil?
      name = Primitive.to_str(name)
      Kernel.raise ArgumentError, "ASCII incompatible encoding (#{name.encoding})" unless name.encoding.ascii_compatible?
      Kernel.raise ArgumentError, "string contains null byte" if name.include?("\0")
    end
    Primitive.thread_name(self, name&.dup&.freeze)
  end

  def group = Primitive.thread_started?(self) ? Primitive.thread_group(self) || ThreadGroup::Default : nil

  def backtrace_locations(start = 0, length = nil)
    Primitive.fiber_locations(Primitive.thread_fiber(self), start, length) if alive?
  end

  def backtrace(start = 0, length = nil)
    Primitive.fiber_locations(Primitive.thread_fiber(self), start, length)&.map(&:to_s) if alive?
  end

  def to_s
    state = status || "dead"
    state = "sleep_forever" if Primitive.thread_waits_for_ever?(self)
    Primitive.describe_runner(self, name && "@#{name}", Primitive.thread_root_fiber(self), state)
  end
  alias inspect to_s

  def []=(key, value)
    fiber = Primitive.thread_fiber(self)
    Primitive.store_thread_local(self, Primitive.fiber_locals(fiber) || Primitive.fiber_locals(fiber, {}), key, value)
  end

  def key?(key) = !self[key].nil?
  def keys = Primitive.fiber_locals(Primitive.thread_fiber(self))&.keys || []

  def fetch(key, default = (omitted = true))
    Primitive.warn("block supersedes default value argument") if block_given? && !omitted
    value = Primitive.fiber_locals(Primitive.thread_fiber(self))&.[](Primitive.to_sym(key))
    return value unless value.nil?
    return yield(key) if block_given?
    return default unless omitted

    Kernel.raise KeyError.new("key not found: #{key.inspect}", receiver: self, key:)
  end

  def thread_variable_get(key)
    key = Primitive.to_sym(key)
    Primitive.thread_variables(self)&.[](key)
  end

  def thread_variable_set(key, value)
    Primitive.store_thread_local(self, Primitive.thread_variables(self) || Primitive.thread_variables(self, {}), key, value)
  end

  def thread_variable?(key) = !thread_variable_get(key).nil?
  def thread_variables = Primitive.thread_variables(self)&.keys || []
end

class << Primitive
  def store_thread_local(thread, table, key, value)
    key = Primitive.to_sym(key)
    raise FrozenError.new("can't modify frozen thread locals", receiver: thread) if thread.frozen?

    value.nil? ? table.delete(key) : table[key] = value
    value
  end

  # `#<Thread:0x... file:line state>`, and the same for a Fiber.
  def describe_runner(runner, name, fiber, state)
    body = fiber_body(fiber)
    place = body.source_location if Proc === body
    text = "#{Kernel.instance_method(:to_s).bind_call(runner).chop}#{name}#{" #{place[0]}:#{place[1]}" if place} #{state}>"
    text.ascii_only? ? text.b : text
  end

  # The last thing that a thread runs, if it has a fiber scheduler or has failed.
  def thread_ending(thread, error)
    begin
      with_current_error(error) { close_fiber_scheduler } if thread_scheduler(thread)
    rescue Exception => closing_error # rubocop:disable Lint/RescueException
      thread_fail(thread, error ||= closing_error)
    end
    return unless error

    if SystemExit === error
      thread_fail(thread, nil)
    elsif thread.report_on_exception
      $stderr.write("#{thread.inspect} terminated with exception (report_on_exception is true):\n")
      report_exception(error)
    end
  ensure
    aborts = SystemExit === error || thread.abort_on_exception || Thread.abort_on_exception || $DEBUG
    thread_interrupt(Thread.main, error) if error && aborts
  end

  # Ends the heap's other threads, letting their `ensure` clauses run.
  def kill_other_threads
    refuse_new_threads
    while thread_count > 1
      others = Thread.list - [Thread.current]
      others.each { |thread| thread_interrupt(thread, nil) }
      begin
        others.each { |thread| thread_await(thread) }
      rescue Exception # rubocop:disable Lint/RescueException
        # A thread that will not end must not hold the heap up, once the wait is a deadlock or is interrupted.
        return unless SystemExit === $! || StandardError === $!
      end
    end
  end
end
