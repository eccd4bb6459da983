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
