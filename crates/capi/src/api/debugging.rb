class << Primitive
  def c_tracepoint(callback, thread, events)
    names = %i[line class end call return c_call c_return raise b_call b_return thread_begin thread_end fiber_switch script_compiled rescue]
    raise NotImplementedError, "internal events can't be traced" if events >> names.size != 0

    chosen = names.select.with_index { |_, bit| events[bit] == 1 }
    trace = TracePoint.new(*chosen) { |point| run_c_function(callback, false, point) }
    set_ivar(trace, :c_thread, thread)
    set_ivar(trace, :is_from_c, true)
    trace
  end

  def rb_tracepoint_enable(point) = point.enable(target_thread: Primitive.ivar(point, :c_thread) || nil)
end
