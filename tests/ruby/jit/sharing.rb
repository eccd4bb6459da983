require_relative "fixtures/hot"
require "tmpdir"
$VERBOSE = nil

# Each check has one heap compile some code, and then has another run it where something differs.
def last_when_hot
  result = nil
  heat { |index| result = yield(index) }
  result
end

def in_new_heap(...) = Thread::Isolated.new(...).value
def total = last_when_hot { Shop::Gift.new.total }
def same? = last_when_hot { Shop::Item.new.same? }

def load_and_grow(path, limit)
  $limit = limit
  load path
  last_when_hot { Late.new.grow }
end

module Shop
  RATE = 2
  LEFT = [1]
  RIGHT = [1]
  SEEN = []

  class Item
    def price = 10
    def total = price * RATE
    def same? = LEFT.equal?(RIGHT)
    def note(index) = (SEEN << index).size
    def twice = [yield(1), yield(2)]
    def first_of_two = twice { |number| break number * 7 }
  end

  class Gift < Item
    def price = super + 1
  end

  ITEM = Item.new

  def self.counter
    count = 0
    Item.define_method(:count) { count += 1 }
  end
  counter
end

check "another heap uses its own constants and closures" do
  2.times do
    calls, counts = in_new_heap { last_when_hot { |index| [$calls = $calls.to_i + 1, [Shop::ITEM.note(index), Shop::ITEM.count]] } }
    assert_equal [calls, calls], counts
  end
  assert_equal [], Shop::SEEN
end

check "it does not run code for a method or a constant that it has replaced" do
  assert_equal 22, total
  assert_equal(22, in_new_heap { total })
  assert_equal(12, in_new_heap { Shop::Item.class_eval { def price = 5 }; total })
  assert_equal(33, in_new_heap { Shop.const_set(:RATE, 3); total })
  assert_equal(5.5, in_new_heap { Shop.const_set(:RATE, 0.5); total })
  assert_equal(4, in_new_heap { Shop::Item.prepend(Module.new { def price = 1 }); total })
  assert_equal(:mine, in_new_heap { Integer.class_eval { def *(_other) = :mine }; total })
  assert_equal 22, total
end

check "it notices a change after it has adopted the code" do
  last_when_hot { Shop::Item.new.total }
  totals = in_new_heap do
    before = last_when_hot { Shop::Item.new.total }
    Shop::Item.class_eval { def price = 1 }
    [before, Shop::Item.new.total]
  end
  assert_equal [20, 2], totals
end

check "two objects that were distinct for the compiler may be one in another heap" do
  assert_equal false, same?
  assert_equal(true, in_new_heap { Shop.const_set(:RIGHT, Shop::LEFT); same? })
end

check "a block in adopted code can break" do
  2.times { assert_equal(7, in_new_heap { last_when_hot { Shop::Item.new.first_of_two } }) }
end

check "heaps that load the same file each get their own classes" do
  Dir.mktmpdir do |folder|
    path = "#{folder}/late.rb"
    File.write(path, <<~'RUBY')
      class Late
        LIMIT = $limit
        def initialize = @size = 1
        def grow = Late.new.then { [it.class == Late, it.is_a?(Late), it.size + LIMIT, /#{$limit}/o.source] }
        attr_reader :size
      end
    RUBY
    assert_equal([true, true, 2, "1"], in_new_heap(path) { load_and_grow(it, 1) })
    assert_equal([true, true, 2, "1"], in_new_heap(path) { load_and_grow(it, 1) })
    assert_equal([true, true, 6, "5"], in_new_heap(path) { load_and_grow(it, 1) && load_and_grow(it, 5) })
    File.write(path, File.read(path).sub("= 1", "= 3"))
    assert_equal([true, true, 4, "1"], in_new_heap(path) { load_and_grow(it, 1) })
  end
end
