class Rutile::Supervisor
  def add_child(callable, *arguments, **keywords)
    Primitive.add_supervised_child(self, Primitive.checked_callable(callable, arguments, keywords), arguments)
  end

  def join
    Primitive.await_supervisor(self)
    failure = Primitive.supervisor_failure(self)
    raise Rutile::SupervisorError, failure if failure

    self
  end

  def stop(timeout_ms = nil)
    return true if Primitive.stop_supervisor(self, timeout_ms)

    had_to_interrupt = Primitive.interrupt_supervisor(self)
    Primitive.await_supervisor(self)
    !had_to_interrupt
  end
end
