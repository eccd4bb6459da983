class << Primitive
  def uninitialized(noun) = raise(ArgumentError, "uninitialized #{noun}")

  # For a method that finds its state gone, since a continuation has come back into it after its end.
  def reentered(name) = raise("#{name} reentered")

  # For native methods.
  def pass_interrupt_point = Primitive.interrupt_point

  # Unless the block waits, no other thread runs and no interrupt is delivered until it has ended.
  def atomically
    was_atomic = set_atomic(true)
    yield
  ensure
    set_atomic(was_atomic)
  end

  # Tells the block whether this fiber is already inside `purpose` for the same objects.
  def guard_recursion(purpose, first, second = nil)
    return yield(true) unless Primitive.enter_recursion(purpose, first, second)

    begin
      yield(false)
    ensure
      Primitive.leave_recursion(purpose, first, second)
    end
  end
end
