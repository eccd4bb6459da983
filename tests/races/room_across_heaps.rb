# Another heap fills the channel between the look at its size and the send.
# switches: 1
FIXED = ARGV.include?("fixed")

def offer(slot, is_fixed)
  slot.try_send(:mine) if slot.size == 0
  nil
rescue WouldBlockError
  raise unless is_fixed
end

slot = Channel.new(1)
Array.new(2) { Thread.new(method(:offer), slot, FIXED) }.each(&:join)
