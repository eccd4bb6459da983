require_relative "../check"

def copy(value) = (Channel.new(1) << value).receive

module Tagged; end
Key = Struct.new(:name)

check "depth has no limit" do
  depth = GC.stress ? 500 : 100_000
  nested = copy(depth.times.inject(nil) { |inner, _| [inner] })
  assert_equal depth, (Enumerator.produce(nested, &:first).take_while(&:itself).size)
end

check "keys are hashed again" do
  assert_equal [1, 2, 3], copy({ Key.new("a") => 1, [1.5] => 2, 2**70 => 3 }).values_at(Key.new("a"), [1.5], 2**70)
  identity = {}.compare_by_identity.tap { |table| table[+"k"] = 1 }
  assert_equal [1, nil], (copy(identity).then { |table| [table[table.keys[0]], table["k"]] })
end

check "what each heap has its own of stays itself" do
  [Encoding::UTF_8, $stdout, ENV, self, Tagged].each { |own| assert copy([own])[0].equal?(own) }
end

check "an extended object keeps its modules" do
  assert copy(Object.new.extend(Tagged).freeze).is_a?(Tagged)
end

check "a MatchData crosses" do
  found = copy(/(?<digit>\d)/.match("é1b"))
  assert_equal ["1", "é", "b", 1], [found[:digit], found.pre_match, found.post_match, found.begin(0)]
end

check "a refusal names the path" do
  assert_raises(TypeError, 'a Thread::Mutex cannot cross to another heap (at value[1]["lock"][:inner])') do
    copy([0, { "lock" => { inner: Mutex.new } }])
  end
end

check "an exception crosses without the details that cannot" do
  error = assert_raises(NoMethodError) { Thread::Isolated.new { Queue.new.absent }.join }
  assert_equal :absent, error.name
  assert_raises(ThreadError, /the result/) { Thread::Isolated.new { Queue.new }.join }
end

check "keywords reach the callable" do
  assert_equal [1, 2], Thread.new(->(first, second:) { [first, second] }, 1, second: 2).value
  assert_raises(ArgumentError) { Thread.new(->(first, second = 1) { first + second }, 1, 2, 3) }
  assert_raises(TypeError) { Thread.new(3) }
end
