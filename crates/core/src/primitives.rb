class << Primitive
  def uninitialized(noun) = raise(ArgumentError, "uninitialized #{noun}")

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
