require_relative "../check"
require "timeout"

class Scaler
  attr_reader :calls

  def initialize(factor)
    @factor = factor
    @calls = 0
  end

  def scale_all(items) = Rutile.map(items) { |item| scale(item) }
  def count_all(items) = Rutile.map(items) { @calls += 1 }
  def scale(item) = item * @factor
end

check "the block reads its self, and may not change it" do
  assert_equal [3, 6], Scaler.new(3).scale_all([1, 2])
  assert_raises(FrozenError) { Scaler.new(3).count_all([1, 2]) }
end

check "it takes any callable and anything with each" do
  assert_equal %w[1 2], Rutile.map([1, 2], &:to_s)
  assert_equal [2, 4], Rutile.map([1, 2], &Scaler.new(2).method(:scale))
  assert_equal [[:a, 0]], Rutile.map([:a].each_with_index) { |item, index| [item, index] }
  assert_equal [nil, 2], Rutile.map((Channel.new(2) << nil << 2).close) { it }
end

check "a lambda that the block calls is lent too" do
  offset = 10
  add = ->(number) { number + offset }
  assert_equal [11], Rutile.map([1]) { add.call(it) }
  count = 0
  bump = -> { count += 1 }
  assert_raises(TypeError, /count/) { Rutile.map([1]) { bump.call } }
end

check "a push to a Queue, which the caller would never see, raises" do
  found = { queue: SizedQueue.new(1) }
  assert_raises(ClosedQueueError) { Rutile.map([1]) { found[:queue] << it } }
  assert !found[:queue].closed?
end

check "each call sees the variables as they are then" do
  list = []
  assert_equal [[0], [1], [2]], Array.new(3) { Rutile.map([nil]) { list.size }.tap { list << 1 } }
end

check "channels stay usable, and maps nest" do
  seen = Channel.new(4)
  assert_equal [[1], [2, 4]], Rutile.map([1, 2]) { |n| (seen << n) && Rutile.map(1..n) { it * n } }
  assert_equal [1, 2], seen.close.each.sort
end

check "it reads a bounded way ahead" do
  read = 0
  assert_raises(KeyError) { Rutile.map((1..).lazy.map { read += 1 }, workers: 2) { sleep(0.05) && raise(KeyError) } }
  assert read <= 5
end

check "workers do not count against the limit, and an interrupt stops them all" do
  limit = Thread::Isolated.limit
  Thread::Isolated.limit = 1
  started, ended = Channel.new(3), Channel.new(3)
  mapper = Thread.new do
    Rutile.map(1..3, workers: 3) do
      started << true
      sleep
    ensure
      ended << true
    end
  end
  3.times { started.receive }
  mapper.kill.join
  assert_equal 3, ended.size
ensure
  Thread::Isolated.limit = limit
end

check "what goes wrong is raised" do
  assert_raises(TypeError, /Mutex/) { Rutile.map([1]) { Mutex.new } }
  assert_raises(TypeError, /Mutex/) { Rutile.map([Mutex.new]) { 1 } }
  assert_raises(ThreadError) { Rutile.map([1]) { exit } }
  assert_raises(LocalJumpError) { Rutile.map([1]) { break } }
  assert_raises(TypeError, /binding/) { Rutile.map([1]) { binding } }
  assert_raises(ArgumentError) { Rutile.map([1]) }
  assert_raises(ArgumentError) { Rutile.map([1], workers: 0) { 1 } }
  assert_raises(TypeError) { Rutile.map(1) { 1 } }
end
