# A kill lands after a fiber has taken a job, and before the job is noted.
# switches: 1
FIXED = ARGV.include?("fixed")

jobs, taken = Queue.new([1, 2]), []
source = Enumerator.new { |out| loop { out << jobs.pop } }
worker = Thread.new do
  loop { Thread.handle_interrupt(FIXED ? { Object => :on_blocking } : {}) { taken << source.next } }
end
Thread.pass
worker.kill.join
raise "a job was lost" unless taken.size + jobs.size == 2
