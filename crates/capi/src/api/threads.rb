class << Primitive
  def c_thread(callback) = Thread.new { run_c_function(callback, true) }
  def c_fiber(callback) = Fiber.new(blocking: true, &c_proc(callback))
  def rb_thread_wakeup_alive(thread) = (thread.wakeup if thread.alive?)
  def rb_thread_sleep(seconds) = Kernel.sleep(seconds)
  def rb_thread_wait_for((seconds, microseconds)) = Kernel.sleep(seconds + microseconds / 1e6)
  def rb_ractor_make_shareable(object) = Ractor.make_shareable(object)
  def rb_ractor_make_shareable_copy(object) = Ractor.make_shareable(object, copy: true)
  def rb_ractor_shareable_p(object) = Ractor.shareable?(object)
end
