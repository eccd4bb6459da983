require_relative "../check"

def process_cpu = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
def thread_cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

check "a thread's first reading covers its own past, and no other's" do
  release = Queue.new
  worker = Thread.new do
    start = process_cpu
    nil while process_cpu - start < 0.2
    release.pop
    thread_cpu
  end
  sleep 0.01 until worker.stop?
  fresh = Thread.new { thread_cpu }.value
  release << true
  assert fresh < worker.value / 4, "a new thread has used #{fresh} s, and the worker #{worker.value} s"
end

check "threads that take turns share the time" do
  start = process_cpu
  used = Array.new(3) { Thread.new { thread_cpu.then { nil while thread_cpu - it < 0.03 }.then { thread_cpu } } }.sum(&:value)
  assert used.between?(0.09, process_cpu - start)
end
