# TracePoint and `set_trace_func`. The VM reports events, and this picks the hooks that hear of each.
class TracePoint
  # In the order of the VM's bits.
  EVENTS = %i[line class end call return c_call c_return raise b_call b_return thread_begin thread_end fiber_switch
              script_compiled rescue].each_with_index.to_h { |name, index| [name, 1 << index] }.freeze
  GROUPS = { a_call: %i[call b_call c_call], a_return: %i[return b_return c_return] }.freeze
  # One that is enabled. `owner` is its TracePoint, or nil for a trace function.
  Hook = Struct.new(:owner, :events, :handler, :thread, :target, :line)
  private_constant :EVENTS, :GROUPS, :Hook

  class << self
    def new(*events, &handler)
      bits = events.empty? ? EVENTS.values.sum : events.map { |event| bits_of(event) }.inject(:|)
      Kernel.raise ArgumentError, "must be called with a block" unless handler

      allocate.tap do |trace|
        Primitive.set_ivar(trace, :events, bits)
        Primitive.set_ivar(trace, :handler, handler)
      end
    end

    def trace(...) = new(...).tap(&:enable)

    def allow_reentry(&)
      Kernel.raise ArgumentError, "no block given" unless block_given?
      Kernel.raise "no need to allow reentrance." unless Primitive.in_trace_hook?

      Primitive.allow_trace_events(&)
    end

    private

    def bits_of(event)
      Kernel.raise TypeError, "can't convert #{Primitive.describe(event)} into Symbol" unless event.respond_to?(:to_sym)
      name = event.to_sym
      Kernel.raise TypeError, "can't convert #{event.class} to Symbol (#{event.class}#to_sym gives #{name.class})" unless Symbol === name

      GROUPS.fetch(name, [name]).sum { |one| EVENTS.fetch(one) { Kernel.raise ArgumentError, "unknown event: #{name}" } }
    end

    def add_function(handler, thread)
      Kernel.raise TypeError, "trace_func needs to be Proc" unless Proc === handler

      events = EVENTS.values_at(:line, :class, :end, :call, :return, :c_call, :c_return, :raise).sum
      report = lambda do |_|
        event, *details = %i[kind path line method_id binding defined_class].map { |name| Primitive.trace_detail(name) }
        owner = details.pop
        owner = owner.attached_object if owner&.singleton_class?
        handler.call(EVENTS.key(event).name.tr("_", "-"), *details, owner)
      end
      Primitive.change_trace_hooks { |hooks| [Hook.new(nil, events, report, thread), *hooks] }
    end
  end

  def enabled? = !Primitive.trace_hook_of(self).nil?

  def enable(target: nil, target_line: nil, target_thread: :default, &)
    before = Primitive.trace_hook_of(self)
    target_thread = (Thread.current if block_given? && target.nil? && target_line.nil?) if :default == target_thread
    Primitive.switch_trace_hook(self, before, Primitive.new_trace_hook(self, before, target, target_line, target_thread), &)
  end

  def disable(&)
    before = Primitive.trace_hook_of(self)
    Kernel.raise ArgumentError, "can't disable a targeting TracePoint in a block" if block_given? && before&.target

    Primitive.switch_trace_hook(self, before, nil, &)
  end

  def event = Primitive.trace_event_name(Primitive.trace_detail(:kind))
  def lineno = Primitive.trace_detail(:line)
  def path = Primitive.trace_detail(:path)
  def self = Primitive.trace_detail(:self)
  def method_id = Primitive.trace_detail(:method_id)
  def callee_id = Primitive.trace_detail(:callee_id)
  def defined_class = Primitive.trace_detail(:defined_class)
  def binding = Primitive.trace_detail(:binding)
  def parameters = Primitive.trace_detail_of(event, :parameters, %i[call return b_call b_return c_call c_return])
  def return_value = Primitive.trace_detail_of(event, :value, %i[return b_return c_return])
  def raised_exception = Primitive.trace_detail_of(event, :value, %i[raise rescue])
  def eval_script = Primitive.trace_detail_of(event, :value, %i[script_compiled])[0]
  def instruction_sequence = RubyVM::InstructionSequence.__send__(:holding, Primitive.trace_detail_of(event, :value, %i[script_compiled])[1])

  def inspect
    return "#<TracePoint:#{enabled? ? "enabled" : "disabled"}>" unless Primitive.in_trace_hook?

    case event
    when :call, :c_call, :return, :c_return then "#<TracePoint:#{event} '#{method_id}' #{path}:#{lineno}>"
    when :thread_begin, :thread_end then "#<TracePoint:#{event} #{self.self.inspect}>"
    when :line then "#<TracePoint:line #{path}:#{lineno}#{" in '#{method_id}'" if method_id}>"
    else "#<TracePoint:#{event} #{path}:#{lineno}>"
    end
  end

  class << Primitive
  # With a block, the change lasts only for that.
  def switch_trace_hook(point, before, hook)
    Primitive.replace_trace_hook(point, hook)
    return !before.nil? unless block_given?

    begin
      yield
    ensure
      Primitive.replace_trace_hook(point, before)
    end
  end

    # The newest hook goes first, but those with a target come after all others.
    def change_trace_hooks
      hooks = yield(trace_hooks || []).partition { |hook| hook.target.nil? }.flatten(1)
      @lasting_traces = hooks.filter_map { |hook| hook.owner unless hook.thread || hook.target }
      set_trace_hooks(hooks, hooks.map { |hook| [hook.events, hook.target] })
    end

    # For a heap that acts as a forked child. An extension's own can only be made again, by its `Init_`.
    def resume_traces
      @lasting_traces.reverse_each { |point| ivar(point, :is_from_c) ? load_inherited_extensions : point.enable }
    end

    def trace_hook_of(owner) = trace_hooks&.find { |hook| identical?(hook.owner, owner) }

    def replace_trace_hook(owner, hook)
      atomically { change_trace_hooks { |hooks| [hook].compact + hooks.reject { |other| identical?(other.owner, owner) } } }
    end

    def new_trace_hook(owner, before, target, line, thread)
      raise TypeError, "wrong argument type #{class_name(thread)} (expected VM/thread)" unless thread.nil? || Thread === thread
      raise ArgumentError, "can not override target_thread filter" if thread && before&.thread
      raise ArgumentError, "only target_line is specified" if line && target.nil?
      raise ArgumentError, "can't nest-enable a targeting TracePoint" if before && (target || before.target)

      events = ivar(owner, :events) or raise TypeError, "uninitialized TracePoint"
      raise ArgumentError, "target_line is specified, but line event is not specified" if line && !events.anybits?(EVENTS[:line])

      line &&= to_int(line)
      target = ivar(target, :code) || target if target && RubyVM::InstructionSequence === target
      code = target && (trace_target(target, events, line) or raise ArgumentError, "can not enable any hooks")
      events &= ~EVENTS.values_at(:c_call, :c_return, :raise, :fiber_switch, :script_compiled).sum if code
      Hook.new(owner, events, ivar(owner, :handler), thread, code, line)
    end

    def dispatch_trace_event(hooks, event)
      hooks.each do |hook|
        next unless hook.events & event != 0 && (hook.thread.nil? || identical?(hook.thread, Thread.current))
        next if hook.target && !in_trace_target?(hook.target)
        next if hook.line && event == EVENTS[:line] && hook.line != trace_detail(:line)

        # An earlier hook may have disabled it.
        hook.handler.call(hook.owner) if identical?(hooks, trace_hooks) || trace_hooks.any? { |other| identical?(other, hook) }
      end
    end

    def trace_event_name(bit) = EVENTS.key(bit)

    def trace_detail_of(event, name, events)
      events.include?(event) ? trace_detail(name) : raise("not supported by this event")
    end

    # With no thread, it stands for all of them.
    def set_trace_function(receiver, name, handler, thread)
      replaces = name == :set_trace_func
      change_trace_hooks { |hooks| hooks.reject { |hook| hook.owner.nil? && identical?(hook.thread, thread) } } if replaces
      TracePoint.__send__(:add_function, handler, thread) unless replaces && handler.nil?
      trace_return_from(receiver, name) if handler
      handler
    end
  end
end
