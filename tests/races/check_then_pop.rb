# The queue empties between the check and the pop.
# switches: 1
FIXED = ARGV.include?("fixed")

jobs = Queue.new([:only])
workers = Array.new(2) do
  Thread.new do
    if FIXED then jobs.pop(timeout: 0)
    elsif !jobs.empty? then jobs.pop(true)
    end
  end
end
workers.each(&:join)
