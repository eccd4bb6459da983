class Monitor
  def synchronize
    Primitive.lock_quietly(self) or Primitive.monitor_enter(self)
    begin
      yield
    ensure
      Primitive.unlock_quietly(self) or Primitive.monitor_exit(self)
    end
  end

  def new_cond = MonitorMixin::ConditionVariable.new(self)

  # Leaves the monitor, however deeply it was entered, while waiting for a Thread::ConditionVariable.
  def wait_for_cond(condition, timeout)
    depth = Primitive.monitor_depth(self, 0)
    limit = Primitive.deadline(timeout) unless timeout.nil?
    place = Primitive.condition_enter(condition, self)
    Primitive.doze(condition, limit) ? true : false
  ensure
    Primitive.condition_leave(condition, place, self) if place
    Primitive.monitor_depth(self, depth) if depth
  end

  alias mon_enter enter
  alias mon_exit exit
  alias mon_try_enter try_enter
  alias try_mon_enter try_enter
  alias mon_synchronize synchronize
end

module MonitorMixin
  class ConditionVariable
    def initialize(monitor)
      @monitor = monitor
      # Programs can see it in CRuby, where this class is Ruby.
      Primitive.set_ivar(self, :@monitor, monitor)
      @condition = Thread::ConditionVariable.new
    end

    def wait(timeout = nil) = @monitor.wait_for_cond(@condition, timeout)

    def wait_while
      wait while yield
    end

    def wait_until
      wait until yield
    end

    def signal = @monitor.mon_check_owner || @condition.signal
    def broadcast = @monitor.mon_check_owner || @condition.broadcast
  end

  def self.extend_object(object)
    super
    object.__send__(:mon_initialize)
  end

  def mon_enter = Primitive.monitor_of(self).enter
  def mon_exit = Primitive.monitor_of(self).exit
  def mon_try_enter = Primitive.monitor_of(self).try_enter
  def mon_locked? = Primitive.monitor_of(self).mon_locked?
  def mon_owned? = Primitive.monitor_of(self).mon_owned?
  def mon_synchronize(&) = Primitive.monitor_of(self).synchronize(&)
  def new_cond = Primitive.monitor_of(self).new_cond

  alias try_mon_enter mon_try_enter
  alias synchronize mon_synchronize

  private

  def initialize(...)
    super
    mon_initialize
  end

  def mon_initialize
    @monitor = Monitor.new
    nil
  end

  def mon_check_owner = Primitive.monitor_of(self).mon_check_owner
end

class << Primitive
  # Made late for a class whose `initialize` does not call `super`.
  def monitor_of(object) = ivar(object, :monitor) || set_ivar(object, :monitor, Monitor.new)
end
