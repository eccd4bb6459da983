require_relative "../check"

class Pairs
  include Enumerable

  def each
    yield 1, 2
    yield
    yield [3, 4]
  end
end

check "several yielded values make one item, but map's block sees them apart" do
  assert_equal [[1, 2], nil, [3, 4]], Pairs.new.to_a
  assert_equal [1, nil, [3, 4]], Pairs.new.map { |first| first }
  assert_equal [[1, 2], [3, 4]], Pairs.new.select { |item| item }
end

check "an Array's own each is honoured" do
  list = [1, 2]
  def list.each = yield(7)
  assert_equal [7, { 7 => 1 }, 7], [list.inject(:+), list.tally, list.min_by { it }]
end

check "a Hash's pair fills a two-argument lambda in map" do
  assert_equal [3], { 1 => 2 }.map(&->(key, value) { key + value })
end

check "runs are cut where asked" do
  assert_equal [[1, 2], [4, 5]], [1, 2, 4, 5].slice_when { |a, b| b > a + 1 }.to_a
  assert_equal [[true, [1, 3]], [false, [2]]], [1, 3, 2].chunk(&:odd?).to_a
  assert_equal [[[1, 2], [3]], [[1, 2], [2, 3]]], [(1..3).each_slice(2).to_a, (1..3).each_cons(2).to_a]
end

check "the n most extreme items come in order" do
  assert_equal [[1, 2], [50, 49], [50, 49]], [(1..50).each.min(2), (1..50).each.max(2), (1..50).min_by(2, &:-@)]
end

check "grep sets $~ for its block" do
  assert_equal %w[1 2], %w[a1 b c2].grep(/(\d)/) { $1 }
end

check "a walk that runs no block of the program's can still be interrupted" do
  [proc { (1..10**15).inject(:+) }, proc { 1.upto(10**15).count }].each do |endless|
    thread = Thread.new(&endless)
    Thread.pass
    assert thread.kill.join
  end
end

# Its `each` has a match of its own, which the caller's must not disturb.
class Settings
  include Enumerable

  attr_reader :keys

  def each
    @keys = []
    %w[a=1 b=2].each do |line|
      line =~ /\A\w/
      yield line
      @keys << $&
    end
  end
end

check "a pattern's match goes to the caller, whatever each does" do
  settings = Settings.new
  assert_equal [%w[1 2], %w[a b]], [settings.grep(/=(\d)/) { $1 }, settings.keys]
  assert_equal [nil], settings.grep_v(/=(1)/) { $1 }
  assert_equal [true, "2"], [settings.any?(/=(2)/), $1]
  assert_equal [true, "b"], [settings.all?(/(.)=/), $1]
  assert_equal [false, "1"], [settings.none?(/=(.)/), $1]
  assert_equal %w[1 2], settings.each_entry.each_with_index.map { |line, _| line }.each.grep(/=(.)/) { $1 }
end

def lazy_values(source) = source.lazy.grep(/=(\d)/) { $1 }

check "a lazy grep's block sees its match wherever it is forced" do
  assert_equal [%w[1 2], "1"], [lazy_values(Settings.new).to_a, lazy_values(%w[a=1]).next]
end

check "the least of several refuses NaN" do
  assert_raises(ArgumentError) { [1.0, Float::NAN].each_entry.min }
end
