require_relative "../check"

def copy(value) = (Channel.new(1) << value).receive
def elsewhere(*arguments, &) = Thread::Isolated.new(*arguments, &).value

Point = Struct.new(:x, :y)
Pair = Data.define(:left, :right)

class Tagged
  attr_reader :tag

  def initialize(tag) = @tag = tag
  def hash = [self.class, tag].hash
  def eql?(other) = other.is_a?(Tagged) && other.tag == tag
  alias == eql?
end

check "every kind of plain data is equal, frozen and the same object elsewhere" do
  wide = Object.new.tap { |object| 40.times { |index| object.instance_variable_set(:"@v#{index}", "v#{index}") } }
  values = ["é" * 200, "\xff".b, 2**80, 1e300, 1r / 3, 2i, (+"a"..+"b"), /a+/, Time.at(1), Set[+"s"], Point.new(1, [2]),
            Pair.new(1, +"r"), Tagged.new(+"t"), Hash.new(+"none"), Tensor.from_array([[1, 2]])]
  shared = Rutile.share(values)
  assert_equal values, shared
  assert shared.all? { Rutile.shared?(it) && it.frozen? }
  assert elsewhere(shared) { it.map(&:itself) }.zip(shared).all? { |back, own| back.equal?(own) }
  assert_equal [1970, "none"], elsewhere(shared) { [it[8].getutc.year, it[13][:absent]] }
  assert_equal "v39", elsewhere(Rutile.share(wide)) { it.instance_variable_get(:@v39) }
end

check "cycles and repeats are kept" do
  text = +"once"
  shared = Rutile.share([text, text].tap { it << it })
  assert shared[0].equal?(shared[1]) && shared[2].equal?(shared)
end

check "keys of every kind are found in every heap" do
  plain = Object.new
  table = Rutile.share({ [1, "a"] => 1, Point.new(1, 2) => 2, Tagged.new("t") => 3, 2**70 => 4, Set[[1]] => 5, plain => 6 })
  found = elsewhere(table) { it.values_at([1, "a"], Point.new(1, 2), Tagged.new("t"), 2**70, Set[[1]], it.keys.last) }
  assert_equal [1, 2, 3, 4, 5, 6], found
  identity = Rutile.share({}.compare_by_identity.tap { it[+"k"] = 1 })
  assert_equal [1, nil], elsewhere(identity) { [it[it.keys[0]], it["k"]] }
end

check "copies and slices of a shared value are the heap's own" do
  text, list, set = Rutile.share(["x" * 1000, Array.new(1000) { it }, Set[1]])
  slices = [text[1..], list[1..], text.dup, list.dup, set.dup]
  GC.start
  slices.each { it << 65 }
  assert_equal [1000, 1000, 1001, 1001, 2], slices.map(&:size)
  assert_equal [1000, 1000, 1], [text, list, set].map(&:size)
  assert_raises(FrozenError) { set << 2 }
end

check "a slice keeps its shared Array alive" do
  slice = Rutile.share(Array.new(1000) { "item #{it}" })[1..]
  2.times { GC.start }
  assert_equal "item 999", slice.last
end

check "a shared value may hold another, which outlives it" do
  held = [elsewhere { Rutile.share([Rutile.share(["inner", "made at run time #{rand}".to_sym])]) }[0]]
  2.times { GC.start }
  assert_equal "inner", held[0][0]
  name = held.pop[1]
  2.times { GC.start }
  assert name.start_with?("made at run time")
end

check "its object id, hash and singleton class behave" do
  shared = Rutile.share(Object.new)
  assert_equal [shared.object_id, shared.hash], elsewhere(shared) { [it.object_id, it.hash] }
  assert shared.singleton_class.equal?(shared.singleton_class)
  assert_raises(FrozenError) { shared.extend(Comparable) }
  assert_raises(FrozenError) { def shared.more = 1 }
end

check "a weak map forgets it once the heap has let go" do
  weak = ObjectSpace::WeakMap.new
  Thread.new { 20.times { weak[Rutile.share([it])] = true } }.join
  2.times { GC.start }
  assert weak.size < 20
end

check "what is not plain data is named" do
  extended = Object.new.extend(Comparable)
  [[proc {}, /Proc/], [String, /String/], [Hash.new { 1 }, /default proc/], [extended, /singleton/], [$stdout, /IO/],
   [RuntimeError.new, /RuntimeError/], [[].tap { it.instance_variable_set(:@a, 1) }, /instance variables/]].each do |value, message|
    assert_raises(TypeError, message) { Rutile.share([value]) }
  end
end

check "a heap that lacks the class gets a copy of its namesake, or an error" do
  inbox = Channel.new(2)
  reader = Thread::Isolated.new(inbox) do |channel|
    Object.const_set(:Late, Struct.new(:value))
    [channel.receive.then { [it[Late.new(1)], it.frozen?] }, (channel.receive rescue $!.message)]
  end
  Object.const_set(:Late, Struct.new(:value))
  Object.const_set(:Unknown, Class.new)
  inbox << Rutile.share({ Late.new(1) => :found }) << Rutile.share(Unknown.new)
  assert_equal [[:found, true], "Unknown is not defined in this heap"], reader.value
end

ROWS = GC.stress ? 20 : 5000
FIRST_ROW = ["first".freeze, ("x" * 200_000).freeze].freeze
LARGE = Array.new(ROWS) { ["row #{it}".freeze, it].freeze }.unshift(FIRST_ROW).freeze
$second_row = LARGE[1]

check "nobody can tell that a large frozen constant is read in place" do
  assert_equal [true, true, true, false], elsewhere(LARGE[2]) { |third|
    [LARGE[0].equal?(FIRST_ROW), LARGE[1].equal?($second_row), LARGE[2].equal?(third), Rutile.shared?(LARGE)]
  }
  whole, first, second = elsewhere { [LARGE, LARGE[0], LARGE[1]] }
  assert whole.equal?(LARGE) && first.equal?(FIRST_ROW)
  assert second == LARGE[1] && second.frozen? && !second.equal?(LARGE[1])
  assert_equal [LARGE[3].object_id], elsewhere { [elsewhere { LARGE[3].object_id }] }
  GC.start
  assert_equal ROWS + 1, elsewhere { LARGE.size }
end

check "a packet keeps repeats, cycles, frozen state and variables past the inline ones" do
  object = Object.new.tap { |it| 40.times { |index| it.instance_variable_set(:"@v#{index}", index.to_s) } }
  texts = Array.new(50) { "text #{it}" }
  list = copy([texts, texts.reverse, object, { "k" => 1e300 }.freeze].tap { it << it })
  assert list[0].zip(list[1].reverse).all? { |one, other| one.equal?(other) }
  assert_equal ["39", 1e300, true, true], [list[2].instance_variable_get(:@v39), list[3]["k"], list[3].frozen?, list[4].equal?(list)]
end
