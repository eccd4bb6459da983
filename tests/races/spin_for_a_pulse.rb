# A thread spins for a flag that has been raised and lowered already.
# switches: 0
FIXED = ARGV.include?("fixed")

flag = false
waiter = Thread.new { Thread.pass until flag }
pulser = Thread.new do
  flag = true
  Thread.pass
  flag = false unless FIXED
end
other = Thread.new { nil }
[waiter, pulser, other].each(&:join)
