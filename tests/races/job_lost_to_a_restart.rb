# A sibling's crash interrupts a worker between taking a job and reporting it.
# switches: 1
FIXED = ARGV.include?("fixed")

jobs, done, fuse = Channel.new(1) << :job, Channel.new(2), Channel.new(1) << :once
[jobs, fuse].each(&:close)
supervisor = Supervisor.new(FIXED ? :one_for_one : :one_for_all)
supervisor.add_child(->(input, out) { input.each { |job| out << job } }, jobs, done)
supervisor.add_child(->(input) { raise "crashed" if input.receive }, fuse)
supervisor.join
raise "the job was lost" unless done.size == 1
