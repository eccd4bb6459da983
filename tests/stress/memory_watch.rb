# Reads the resident memory after each round of a soak, and compares the last quarter's median with the second's.
# Peaks would measure how busy the machine is.
class MemoryWatch
  # A shorter run is still warming up.
  ENOUGH_ROUNDS = 100

  def initialize = @kibibytes = []
  def note_round = @kibibytes << Integer(File.read("/proc/self/status")[/VmRSS:\s+(\d+)/, 1])

  def verdict
    quarter = [@kibibytes.size / 4, 1].max
    early, late = [@kibibytes.last(3 * quarter).first(quarter), @kibibytes.last(quarter)].map { it.sort[quarter / 2] }
    raise "memory grew from #{early} to #{late} KiB" if @kibibytes.size >= ENOUGH_ROUNDS && late > early * 1.15

    "in #{early / 1024} and then #{late / 1024} MiB"
  end
end
