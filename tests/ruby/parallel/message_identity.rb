require_relative "../check"
require "stringio"

def isolated(*arguments, &) = Thread::Isolated.new(*arguments, &).value
def copy(value) = (Channel.new(1) << value).receive

class Level
  attr_reader :cache

  def initialize(name)
    @name = name
    @cache = {}
    @lock = Mutex.new
  end

  LOW = new(:low).freeze
  HIGH = new(:high).freeze
  ALL = [LOW, HIGH].freeze
  LATE = Object.new
  LATE.freeze
end
FILLED = []

check "a frozen constant arrives as the receiver's own, however the sender reached it" do
  assert_equal [Level::HIGH, Level::LATE], (isolated { [Level::ALL.last, Level::LATE] })
  assert isolated { isolated { Level::ALL } }.equal?(Level::ALL)
  assert isolated { Level::LOW.cache[:seen] = true; Level::LOW }.equal?(Level::LOW)
  assert_equal({ Level::LOW => 1 }, isolated { { Level::LOW => 1 } })
  inbox = Channel.new(1)
  assert Thread::Isolated.new(inbox) { |own| own.receive.equal?(Level::LOW) }.tap { inbox << Level::LOW }.value
end

check "a constant that is not frozen in both heaps is copied" do
  assert !copy(FILLED).equal?(FILLED)
  assert_equal [[1], []], [isolated { (FILLED << 1).freeze }, FILLED]
end

check "a constant that the receiver lacks is copied, if it can be" do
  assert_equal [1, Level::LOW], (isolated { Object.const_set(:ONLY_THERE, [1, Level::LOW].freeze) })
  assert_raises(ThreadError, /Mutex cannot cross/) { isolated { Object.const_set(:ONLY_THERE, [Mutex.new].freeze) } }
end

def load_suits(owner) = eval("class Suit; def initialize(name) = @name = name; HEARTS = new('hearts').freeze; OWNER = '#{owner}'.freeze; end", TOPLEVEL_BINDING)

check "constants that each heap defined are one only if they are alike" do
  child = Thread::Isolated.new { load_suits("child"); [Suit::HEARTS, Suit::OWNER] }
  load_suits("parent")
  assert_equal [Suit::HEARTS, "child"], child.value
end

module Loud
  def greet = super.upcase
end

check "singleton methods cross, with their visibility and among their modules" do
  object = Object.new.instance_exec { @name = "ann"; self }
  def object.greet = "#{word}, #{@name}"
  class << object
    prepend Loud

    attr_accessor :name
    alias plain name

    private

    def word = "hello"
  end
  [copy(object), isolated(object) { it }].each do |other|
    other.name = "bob"
    assert_equal ["HELLO, BOB", "bob", false], [other.greet, other.plain, other.respond_to?(:word)]
    assert other.singleton_class != object.singleton_class
  end
  assert_equal "HELLO, ANN", object.greet
  assert_raises(FrozenError) { copy(object.freeze).define_singleton_method(:more) { 1 } }
end

check "a singleton method may read frozen variables from outside, and no others" do
  record = { a: 1, b: 2 }
  record.each_key { |key| record.define_singleton_method(key) { self[key] } }
  assert_equal [1, 5], (copy(record).then { it[:b] = 5; [it.a, it.b] })
  count = 0
  list = []
  assert_raises(TypeError, "a singleton method that captures the local variable 'count' cannot cross to another heap (at value[0].singleton_class)") do
    copy([Object.new.tap { it.define_singleton_method(:bump) { count += 1 } }])
  end
  assert_raises(TypeError, /'list'/) { copy(Object.new.tap { |object| object.define_singleton_method(:add) { list << it } }) }
end

check "a thread's exception arrives without the singleton methods that cannot" do
  assert_raises(KeyError, "lost") do
    isolated do
      lock = Mutex.new
      raise(KeyError.new("lost").tap { it.define_singleton_method(:lock) { lock } })
    end
  end
end
