# Two writers' lines alternate, which the reader takes for one valid record.
# switches: 3
FIXED = ARGV.include?("fixed")

log, lock = [], Mutex.new
emit = ->(line) { log << line }
writers = %w[a b].map do |name|
  Thread.new do
    write = -> { emit.call(name); emit.call(name); log << name }
    FIXED ? lock.synchronize(&write) : write.call
  end
end
writers.each(&:join)
raise "mistaken for a record: #{log}" if log.join.start_with?("abab", "baba")
