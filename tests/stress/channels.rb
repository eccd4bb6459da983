# Moves messages among several heaps while it kills, times out and closes at random, and accounts for
# every one: none lost, none twice, each sender's in order, and memory stays flat.
#
#   rutile tests/stress/channels.rb [MESSAGES] [SEED]
require "timeout"
require_relative "memory_watch"

TOTAL = Integer(ARGV.fetch(0, 10_000_000))
SEED = Integer(ARGV.fetch(1, 1))
SENDERS = 3
RECEIVERS = 3
PER_SENDER = 20_000
STRIDE = 1_000_000

# Runs the block in one thread after another, ending each at a random moment, until one finishes.
def harass(random, &work)
  loop do
    patience = random.rand(0.002)
    worker = Thread.new do
      Timeout.timeout(random.rand(3) == 0 ? patience / 2 + 0.000001 : nil, &work)
    rescue Timeout::Error
      nil
    end
    worker.join(patience) || worker.kill.join
    return if worker.value == :finished
  end
end

def send_all(channels, id, seed)
  random = Random.new(seed)
  channel = channels[id % channels.size]
  sent = 0
  harass(random) do
    while sent < PER_SENDER
      number = id * STRIDE + sent
      message = sent % 5 == 0 ? [number] : number
      if channel.capacity > 0 && sent % 7 == 0
        sent += 1 if Channel.select_send([channel], message, Time.monotonic + 0.0001)
        break if channel.closed?
      else
        channel.send(message)
        sent += 1
      end
    end
    :finished
  rescue IOError
    :finished
  end
  sent
end

def receive_all(channels, seed)
  random = Random.new(seed)
  log = []
  harass(random) do
    until channels.all? { |channel| channel.closed? && channel.size == 0 }
      if log.size % 3 == 0
        log << Channel.select(channels, Time.monotonic + 0.0002)
      else
        log << Channel.select(channels)
      end
    end
    :finished
  end
  log.compact.map { |_index, message| Array(message).first }
end

def receive_from_one(channel, seed)
  log = []
  harass(Random.new(seed)) do
    log << channel.receive until log.size > 0 && log.last.nil?
    :finished
  end
  log.compact.map { |message| Array(message).first }
end

def account(sent, logs)
  logs.each do |log|
    log.group_by { |number| number / STRIDE }.each_value { |numbers| raise "out of order" unless numbers == numbers.sort }
  end
  expected = sent.each_with_index.flat_map { |count, id| Array.new(count) { |index| id * STRIDE + index } }
  received = logs.flatten.sort
  raise "lost #{(expected - received).size}, extra #{received.size - (expected & received).size}" unless received == expected
end

random = Random.new(SEED)
moved = 0
memory = MemoryWatch.new
while moved < TOTAL
  channels = Array.new(2) { Channel.new([0, 1, 7, 256, 256].sample(random: random)) }
  senders = Array.new(SENDERS) { |id| Thread.new(method(:send_all), channels, id, random.rand(2**32)) }
  receivers = Array.new(RECEIVERS - 1) { Thread.new(method(:receive_all), channels, random.rand(2**32)) }
  receivers << Thread.new(method(:receive_from_one), channels.first, random.rand(2**32))
  if random.rand(3) == 0
    sleep random.rand(0.02)
    channels.sample(random: random).close
  end
  sent = senders.map(&:value)
  channels.each(&:close)
  account(sent, receivers.map(&:value))
  moved += sent.sum
  memory.note_round
end
puts "#{moved} messages accounted for, #{memory.verdict}"
