# An LRU cache with expiry, tags and statistics, in front of a slow store.
class LruCache
  class Entry
    attr_accessor :newer, :older
    attr_reader :key, :value, :tags

    def initialize(key = nil, value = nil, expires_at: nil, tags: [])
      @key = key
      @value = value
      @expires_at = expires_at
      @tags = tags
      @newer = @older = self
    end

    def expired?(now) = @expires_at && @expires_at <= now

    def unlink
      newer.older = older
      older.newer = newer
    end

    def link_behind(other)
      self.newer = other
      self.older = other.older
      newer.older = older.newer = self
    end
  end

  def initialize(capacity:, clock:)
    @capacity = capacity
    @clock = clock
    @entries = {}
    @tagged = Hash.new { |all, tag| all[tag] = Set.new }
    @ring = Entry.new
  end

  def read(key)
    entry = @entries[key] or return
    return delete(key) && nil if entry.expired?(@clock.now)

    entry.unlink
    entry.link_behind(@ring)
    entry.value
  end

  def write(key, value, ttl: nil, tags: [])
    delete(key)
    delete(@ring.newer.key) if @entries.size >= @capacity
    entry = @entries[key] = Entry.new(key, value, expires_at: ttl && (@clock.now + ttl), tags:)
    entry.link_behind(@ring)
    tags.each { |tag| @tagged[tag] << key }
    value
  end

  def fetch(key, **options) = read(key) || write(key, yield(key), **options)

  def delete(key)
    entry = @entries.delete(key) or return
    entry.unlink
    entry.tags.each { |tag| @tagged[tag].delete(key) }
  end

  def invalidate(tag) = @tagged[tag].to_a.each { |key| delete(key) }
end

module Statistics
  def counts = @counts ||= Hash.new(0)
  def read(key) = super.tap { |value| counts[value ? :hits : :misses] += 1 }
  def delete(key) = super.tap { |found| counts[:deletions] += 1 if found }
end
LruCache.prepend(Statistics)

class Clock
  attr_reader :now

  def initialize = @now = 0.0
  def tick(seconds) = @now += seconds
end

class Profiles
  Missing = Class.new(StandardError)

  def initialize(cache)
    @cache = cache
    @lock = Mutex.new
  end

  def find(id)
    @lock.synchronize { @cache.fetch("profile:#{id}", ttl: 30 + (id % 60), tags: [id % 200]) { load(id) } }
  rescue Missing
    { id:, name: "guest", score: 0 }
  end

  private

  def load(id)
    raise Missing, "no profile #{id}" if id % 101 == 100

    { id:, name: "member #{id}", score: id.digits.sum }
  end
end

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
random = Random.new(5)
clock = Clock.new
cache = LruCache.new(capacity: 2_000, clock:)
profiles = Profiles.new(cache)
checksum = 0
1_000_000.times do |request|
  clock.tick(0.002)
  profile = profiles.find(((random.rand**6) * 10_000).to_i)
  checksum = ((checksum * 31) + profile[:score] + profile[:name].size) % 1_000_000_007
  cache.invalidate(random.rand(200)) if request % 500 == 0
end
checksum += cache.counts.values.sum
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts checksum
$stderr.puts format("seconds %.6f", elapsed)
