# Feeds mutations of valid inputs to each part of Rutile that reads bytes. An input that causes a panic, a crash, a hang or
# an error of the wrong class is printed, and makes the status 1. A seed gives the same inputs in the same order,
# and 0 seconds one batch of them.
#
#   rutile tests/fuzz/run.rb [SECONDS_PER_TARGET] [SEED] [TARGET...]
require_relative "../support/quarantine"
require_relative "mutator"
require_relative "targets"

SECONDS = Float(ARGV.fetch(0, 600))
SEED = Integer(ARGV.fetch(1, 1))
NAMES = ARGV.size > 2 ? ARGV.drop(2) : TARGETS.keys
abort "the targets are #{TARGETS.keys.join(", ")}" unless (NAMES - TARGETS.keys).empty?

Trial = Data.define(:target, :input) do
  def run
    target.feed(input.dup)
  rescue *target::REFUSALS
    nil
  end
end

def fuzz(name, target)
  mutator = Mutator.new(target.samples, target::WORDS, Random.new(SEED))
  ending = Time.monotonic + SECONDS
  count = faults = 0
  loop do
    trials = Array.new(target::BATCH) { Trial.new(target, mutator.next) }
    count += trials.size
    while (fatal = Quarantine.first_fatal(trials, timeout: target::TIMEOUT))
      faults += 1
      puts "#{name} #{trials[fatal.index].input.dump}", "  #{fatal.reason}"
      trials = trials.drop(fatal.index + 1)
    end
    break if Time.monotonic >= ending
  end
  puts "#{name}: #{count} inputs, #{faults} fatal"
  faults
end

$stdout.sync = true
exit Quarantine.in_scratch_folder { NAMES.sum { fuzz(it, TARGETS[it]) } } == 0
