class Fiber
  class << self
    def blocking? = Fiber.current.blocking? && 1

    def blocking
      was_blocking = Primitive.set_fiber_blocking(true)
      begin
        yield Fiber.current
      ensure
        Primitive.set_fiber_blocking(was_blocking)
      end
    end

    def [](key)
      key = Primitive.fiber_storage_key(key)
      Primitive.fiber_storage(Fiber.current)&.[](key)
    end

    def []=(key, value)
      key = Primitive.fiber_storage_key(key)
      storage = Primitive.fiber_storage(Fiber.current) || Primitive.fiber_storage(Fiber.current, {})
      value.nil? ? storage.delete(key) : storage[key] = value
    end
  end

  def raise(*arguments, **keywords)
    exception = Primitive.make_exception(*arguments, **keywords)
    Kernel.raise FiberError, "cannot raise exception on unborn fiber" if Primitive.fiber_state(self) == :created

    Primitive.fiber_throw(self, exception)
  end

  def storage
    Primitive.check_own_fiber(self)
    Primitive.fiber_storage(self)&.dup || {}
  end

  def storage=(storage)
    Primitive.check_own_fiber(self)
    Primitive.fiber_storage(self, Primitive.checked_fiber_storage(storage))
  end

  def backtrace_locations(start = 0, length = nil) = alive? ? Primitive.fiber_locations(self, start, length) : nil
  def backtrace(start = 0, length = nil) = alive? ? Primitive.fiber_locations(self, start, length)&.map(&:to_s) : nil

  def to_s = Primitive.describe_runner(self, nil, self, "(#{Primitive.fiber_state(self)})")
  alias inspect to_s
end

class << Primitive
  def kill_fiber(fiber)
    return fiber unless fiber.alive?
    raise FiberError, "Attempt to kill a fiber belonging to another thread" unless identical?(fiber_thread(fiber), Thread.current)

    fiber_throw(fiber, nil)
    fiber
  end

  def fiber_locations(fiber, start, length) = slice_locations(backtrace_locations(fiber_backtrace(fiber)), start, length)

  def check_own_fiber(fiber)
    raise ArgumentError, "Fiber storage can only be accessed from the Fiber it belongs to" unless identical?(fiber, Fiber.current)
  end

  def fiber_storage_key(key)
    return key if Symbol === key

    try_str(key)&.to_sym or raise TypeError, "wrong argument type #{describe(key)} (expected Symbol)"
  end

  def checked_fiber_storage(storage)
    return if storage.nil?
    raise TypeError, "storage must be a hash" unless Hash === storage
    raise FrozenError, "storage must not be frozen" if storage.frozen?

    storage.each_key { |key| raise TypeError, "wrong argument type #{describe(key)} (expected Symbol)" unless Symbol === key }
    storage.dup
  end
end
