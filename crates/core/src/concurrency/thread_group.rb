class ThreadGroup
  def list = Thread.list.select { |thread| Primitive.identical?(thread.group, self) }
  def enclosed? = @enclosed || false

  def enclose
    Primitive.set_ivar(self, :enclosed, true)
    self
  end

  def add(thread)
    current = Primitive.thread_group(thread) || Default
    raise ThreadError, "can't move to the frozen thread group" if frozen?
    raise ThreadError, "can't move to the enclosed thread group" if enclosed?
    return unless Primitive.thread_started?(thread)
    raise ThreadError, "can't move from the frozen thread group" if current.frozen?
    raise ThreadError, "can't move from the enclosed thread group" if current.enclosed?

    Primitive.thread_group(thread, self)
    self
  end

  Default = Primitive.allocate(self)
end
