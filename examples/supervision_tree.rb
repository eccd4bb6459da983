# Factorises numbers with workers that are written for the happy path only. A bad job crashes its
# worker; the pool's supervisor starts a fresh one, and the root supervisor would restart the whole
# pool if that gave up.
#
#   rutile examples/supervision_tree.rb 360 97 twelve 600851475143
#
#   root (one_for_one)
#   ├── printer
#   └── pool (one_for_one) ── two workers
def factors(number)
  raise ArgumentError, "#{number} is below 2" if number < 2

  found = []
  divisor = 2
  while divisor * divisor <= number
    number % divisor == 0 ? (found << divisor; number /= divisor) : divisor += 1
  end
  found << number
end

def worker(jobs, answers)
  jobs.each do |index, text|
    answer = "#{text} = #{factors(Integer(text, 10)).join(" x ")}"
  ensure
    answers << [index, answer || "#{text}: the worker crashed (#{$!&.message})"]
  end
end

def pool(jobs, answers)
  workers = Supervisor.new
  workers.restart_policy(max_restarts: 10, within_ms: 1000, backoff_ms: 1)
  2.times { workers.add_child(method(:worker), jobs, answers) }
  workers.join
end

def printer(answers, count)
  Array.new(count) { answers.receive }.sort.each { |_index, line| puts line }
end

abort "usage: rutile #{$PROGRAM_NAME} NUMBER..." if ARGV.empty?
jobs, answers = Channel.new(0), Channel.new(8)
root = Supervisor.new
root.add_child(method(:printer), answers, ARGV.size)
root.add_child(method(:pool), jobs, answers)
ARGV.each_with_index { |text, index| jobs << [index, text] }
jobs.close
root.join
