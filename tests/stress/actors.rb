# Calls actors from several heaps while it crashes them, restarts their siblings, and kills and times out the callers at
# random. Every request is accounted for: none runs twice, each answer is its own call's, a call that was answered ran, and
# memory stays flat.
#
#   rutile tests/stress/actors.rb [CALLS] [SEED]
require "timeout"
require_relative "memory_watch"

TOTAL = Integer(ARGV.fetch(0, 10_000_000))
SEED = Integer(ARGV.fetch(1, 1))
CALLERS = 3
PER_CALLER = (TOTAL / 30).clamp(1, 20_000)
STRIDE = 1_000_000

# What it has run is written to a channel, since its own variables die with each attempt.
class Recorder
  def initialize(log) = @log = log

  def record(number, crashes)
    @log << number
    crashes ? raise(KeyError, number.to_s) : [number, "answer #{number}"]
  end
end

# Gives the numbers whose requests must have run.
def call_all(actors, id, seed)
  random = Random.new(seed)
  confirmed = []
  sent = 0
  while sent < PER_CALLER
    patience = random.rand(0.004)
    caller = Thread.new do
      Timeout.timeout(random.rand(3) == 0 ? (patience / 2) + 0.000001 : nil) do
        confirmed << call_once(actors[sent % actors.size], (id * STRIDE) + (sent += 1), random) while sent < PER_CALLER
      end
    rescue Timeout::Error
      nil
    end
    caller.join(patience) || caller.kill.join
  end
  confirmed.compact
end

def call_once(actor, number, random)
  answer = actor.call(:record, number, random.rand(2000) == 0)
  answer == [number, "answer #{number}"] ? number : raise("#{number} was answered with #{answer}")
rescue Rutile::ActorError => error
  # With no cause, a sibling's crash interrupted it, before or after it ran.
  raise "#{number} got the crash of #{error.cause.message}" if error.cause && error.cause.message != number.to_s

  number if error.cause
end

random = Random.new(SEED)
made = restarts = 0
memory = MemoryWatch.new
while made < TOTAL
  log = Channel.new(CALLERS * PER_CALLER)
  supervisor = Supervisor.new(%i[one_for_one one_for_all].sample(random: random)).on_crash { nil }
  supervisor.restart_policy(backoff_ms: 0)
  actors = Array.new(2) { supervisor.add_actor(Recorder, log) }
  confirmed = Array.new(CALLERS) { |id| Thread.new(method(:call_all), actors, id, random.rand(2**32)) }.flat_map(&:value)
  supervisor.stop
  ran = log.close.each.to_a
  raise "#{ran.size - ran.uniq.size} ran twice" if ran.uniq.size < ran.size
  raise "#{(confirmed - ran).size} were answered and never ran" unless (confirmed - ran).empty?

  made += CALLERS * PER_CALLER
  restarts += actors.sum { supervisor.restart_count(it.index) }
  memory.note_round
end
puts "#{made} calls accounted for, over #{restarts} restarts, #{memory.verdict}"
