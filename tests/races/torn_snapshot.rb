# A reader sees the flag down, and then half of the update that raised it since.
# switches: 2
FIXED = ARGV.include?("fixed")

state = { is_writing: false, low: 0, high: 0 }
get = ->(field) { state[field] }
set = ->(field, value) { state[field] = value }
lock = Mutex.new
guarded = ->(&step) { FIXED ? lock.synchronize(&step) : step.call }

writer = Thread.new do
  guarded.call { set.call(:is_writing, true); state[:low] = 1; set.call(:other, 0); state[:high] = 1; state[:is_writing] = false }
end
reader = Thread.new do
  guarded.call { raise "torn: #{state}" if !get.call(:is_writing) && state[:low] != state[:high] }
end
[writer, reader].each(&:join)
