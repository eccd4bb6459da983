class Thread::Isolated
  class << self
    def new(*arguments, **keywords, &block)
      callable = block || arguments.shift or raise ThreadError, "must be called with a block or a callable"
      Primitive.launch_isolated(self, Primitive.checked_callable(callable, arguments, keywords), arguments)
    end
    alias start new
    alias fork new
  end

  def join(limit = nil)
    unless limit.nil? || Numeric === limit
      Kernel.raise TypeError, "timeout must be non-negative Float or Integer, not #{Primitive.class_name(limit)}"
    end
    Primitive.isolated_result(self) if Primitive.await_isolated(self, limit)
  end

  def value = Primitive.left_behind?(self) ? super : join
  def status = Primitive.isolated_status(self)
  def alive? = status ? true : false
  def stop? = status != "run"

  def name=(name)
    super
    Primitive.name_isolated(self, Primitive.thread_name(self))
  end

  def kill
    Primitive.interrupt_isolated(self, nil)
    self
  end
  alias terminate kill
  alias exit kill

  def raise(*arguments, **keywords)
    arguments = [RuntimeError, ""] if arguments.empty? && keywords.empty?
    Primitive.interrupt_isolated(self, Primitive.make_exception(*arguments, **keywords)) if alive?
  end

  def wakeup
    Kernel.raise ThreadError, "killed thread#{Primitive.heap_note(self)}" unless alive?

    Primitive.wake_isolated(self)
    self
  end

  # Its frames are in another heap.
  undef_method :backtrace, :backtrace_locations
end

module Rutile
  def self.on_new_heap(&hook)
    raise ArgumentError, "called without a block" unless hook

    Primitive.add_new_heap_hook(hook)
    nil
  end
end

# The state that a new heap does not take over from the one that starts it.
Primitive.set_ivar(Primitive, :heap_local, %i[exit_handlers traps unflushed_streams feature_locks autoloads
                                              crash_watchers counters default_twister])

class << Primitive
  def check_and_start_isolated(callable, *arguments, **keywords)
    launch_isolated(Thread::Isolated, checked_callable(callable, arguments, keywords), arguments)
  end

  # Refuses here what would fail at once in the new heap, and adds the keywords to the arguments.
  def checked_callable(callable, arguments, keywords, extra = 0)
    arguments << Hash.ruby2_keywords_hash(keywords) unless keywords.empty?
    callable = callable.to_proc if Symbol === callable
    raise TypeError, "wrong argument type #{describe(callable)} (expected a callable)" unless responds_to?(callable, :call)

    given = arguments.size + extra
    check_callable_arity(callable, given, arguments.last) if (Method === callable || (Proc === callable && callable.lambda?)) && callable.arity != given
    callable
  end

  def check_callable_arity(callable, given, last)
    kinds = callable.parameters.map(&:first)
    given -= 1 if Hash === last && Hash.ruby2_keywords_hash?(last) && kinds.intersect?(%i[key keyreq keyrest])
    least = kinds.count(:req)
    most = least + kinds.count(:opt) unless kinds.include?(:rest)
    return if given >= least && (most.nil? || given <= most)

    raise ArgumentError, "wrong number of arguments (given #{given}, expected #{least}#{most ? ("..#{most}" if most > least) : "+"})"
  end

  def isolated_error(thread)
    isolated_result(thread)
    nil
  rescue Exception => error # rubocop:disable Lint/RescueException
    error
  end

  def add_new_heap_hook(hook) = @new_heap_hooks = [*@new_heap_hooks, hook]

  # A Symbol names a method here, since a program's own has become a Proc.
  def isolated_main(hooks, callable, arguments)
    Primitive.check_interrupts
    act_as_forked if Primitive.identical?(callable, :call_in_forked_heap)
    hooks&.each(&:call)
    Symbol === callable ? __send__(callable, *arguments) : callable.call(*arguments)
  end

  def call_in_forked_heap(callable, *arguments) = callable.call(*arguments)

  def describe_failure(error) = [error.message.to_s, exception_report(error, false, false, {})]

  def await_family
    nil while await_family_member || await_a_crash_handler
  end

  # Gives true once the heap has nothing left to do.
  def end_isolated_heap
    run_exit_handlers(nil)
    await_family
    release_heap
    true
  end
end
