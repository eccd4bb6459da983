module Rutile::Cancellation
  class Token
    singleton_class.undef_method :new

    def guard
      checkpoint
      Primitive.push_guard(self)
      begin
        yield
      ensure
        Primitive.pop_guard
      end
    end

    def sleep(seconds = nil) = guard { Kernel.sleep(seconds) }
    def receive(channel) = guard { channel.receive }
    def send(channel, value) = guard { channel.send(value) }
  end

  # Its children end before it does.
  class Scope
    singleton_class.undef_method :new

    def token = @source.token
    def cancel = @source.cancel

    def spawn(*arguments, **keywords, &block)
      raise ArgumentError, "the scope has ended" unless @children

      child = if block
                Primitive.spawn_shared_child(self) { |token| block.call(token, *arguments, **keywords) }
              else
                Primitive.spawn_isolated_child(self, *arguments, **keywords)
              end
      @children << child
      child
    end
  end

  def self.scope(timeout = nil, parent: nil)
    raise LocalJumpError, "no block given (yield)" unless block_given?

    scope = Primitive.open_scope(Source.new(parent, timeout))
    begin
      value = yield scope
    rescue Exception => error # rubocop:disable Lint/RescueException
      Primitive.note_scope_error(scope, error)
    ensure
      scope.cancel if Thread.current.status == "aborting"
      failure = Primitive.close_scope(scope)
      Primitive.rethrow(failure) if failure
    end
    scope.token.checkpoint if Primitive.ivar(scope, :was_cut_short) && !Primitive.cancelled_by_own_source?(scope.token)
    value
  end
end

class << Primitive
  def open_scope(source)
    scope = allocate(Rutile::Cancellation::Scope)
    set_ivar(scope, :source, source)
    set_ivar(scope, :children, [])
    set_ivar(scope, :failures, [])
    scope
  end

  # Whether the error is the cancellation of this very token, rather than of some other.
  def cancellation_of?(token, error) = Rutile::Cancellation::Cancelled === error && token.cancelled?

  def note_scope_error(scope, error, time = Time.monotonic)
    return set_ivar(scope, :was_cut_short, true) && nil if cancellation_of?(scope.token, error)

    ivar(scope, :failures) << [time, error]
    scope.cancel
    nil
  end

  def spawn_shared_child(scope)
    Thread.new do
      yield scope.token
    rescue Rutile::Cancellation::Cancelled
      set_ivar(scope, :was_cut_short, true) && nil
    rescue SystemExit
      raise
    rescue Exception => error # rubocop:disable Lint/RescueException
      note_scope_error(scope, error)
      Thread.current.report_on_exception = false
      raise
    end
  end

  # The child cancels the scope itself, so that a failure needs no watcher here. The time of a failure
  # or a cancellation comes back through a channel of its own.
  def spawn_isolated_child(scope, callable, *arguments, **keywords)
    notes = Rutile::Channel.new(1)
    supervised = [checked_callable(callable, arguments, keywords, 1), ivar(scope, :source), notes]
    child = launch_isolated(Thread::Isolated, ->(*all) { Primitive.run_scoped_child(*all.pop, all) }, [*arguments, supervised])
    set_ivar(child, :scope_notes, notes)
    child
  end

  def run_scoped_child(callable, source, notes, arguments)
    callable.call(source.token, *arguments)
  rescue Rutile::Cancellation::Cancelled
    notes << :cut_short
    nil
  rescue SystemExit
    raise
  rescue Exception # rubocop:disable Lint/RescueException
    notes << Time.monotonic
    source.cancel
    raise
  end

  # Waits for every child, whatever is raised meanwhile, and gives the first failure.
  def close_scope(scope)
    children = ivar(scope, :children)
    begin
      collect_child(scope, children.first).then { children.shift } until children.empty?
    rescue Exception => error # rubocop:disable Lint/RescueException
      raise if error.class.name == "fatal" && scope.token.cancelled?

      ivar(scope, :failures) << [Time.monotonic, error]
      scope.cancel
      retry
    ensure
      scope.cancel || close_scope(scope) unless children.empty? || $!
    end
    set_ivar(scope, :children, nil)
    ivar(scope, :failures).min_by(&:first)&.last
  end

  # An outer guard must not end the wait, since no child may outlive its scope.
  def collect_child(scope, child)
    notes = ivar(child, :scope_notes) or return without_guards { thread_await(child) }

    without_guards { await_isolated(child, nil) }
    note = notes.try_receive if notes.size == 1
    set_ivar(scope, :was_cut_short, true) if note == :cut_short
    error = isolated_error(child)
    note_scope_error(scope, error, Float === note ? note : Time.monotonic) if error
  end

  def without_guards
    Primitive.push_guard(nil)
    begin
      yield
    ensure
      Primitive.pop_guard
    end
  end
end
