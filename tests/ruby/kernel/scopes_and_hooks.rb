require_relative "../check"

def warnings
  said = []
  Warning.define_singleton_method(:warn) { |message, **| said.concat(message.lines.map { |line| line[/warning: (.*?)( \(|$)/, 1] }) }
  $VERBOSE = Warning[:deprecated] = true
  yield
  said
ensure
  $VERBOSE = Warning[:deprecated] = false
  Warning.singleton_class.remove_method(:warn)
end

class Receiver
  NAME = :receiver
end

class Asker
  NAME = :asker
  def ask = Receiver.new.instance_eval("NAME")
  def label = 1.then { eval("caller_locations(0)[0].label") }
end

check "a string sees the receiver's constants first" do
  assert_equal :receiver, Asker.new.ask
end

check "an eval frame is labelled like the block around it" do
  assert_equal "block in Asker#label", Asker.new.label
end

check "each_caller_location refuses what it cannot use" do
  assert_raises(LocalJumpError) { Thread.each_caller_location }
  assert_raises(ArgumentError, "unknown keyword: :depth") { Thread.each_caller_location(depth: 1) { nil } }
end

check "traces see assignments until they are removed" do
  seen = []
  trace_var(:$traced) { |value| seen << ($traced = value) }
  $traced = 1
  assert_equal 1, untrace_var(:$traced).size
  $traced = 2
  assert_equal [1], seen
  assert_raises(NameError) { untrace_var(:$never_used) }
end

check "a NameError knows the locals in reach" do
  near = assert_raises(NameError) { misspelt }
  assert_equal [:near], near.local_variables
end

check "an allocated class cannot be used" do
  blank = Class.allocate
  [-> { blank.superclass }, -> { blank.new }, -> { Class.new(blank) }].each { |use| assert_raises(TypeError, &use) }
end

check "a redefinition warns, unless the old method has an alias" do
  said = warnings { Class.new.class_eval("def a = 1; def a = 2; alias a a; def a = 3") }
  assert_equal ["method redefined; discarding old a", "previous definition of a was here"], said
  assert_equal([], warnings { Class.new.class_eval("def a = 1; define_method(:b, instance_method(:a)); def a = 2; def b = 3") })
end

check "the first change to a chilled string warns" do
  said = warnings { eval("'a' << 'b' << 'c'; +'a' << 'b'; 'a'.dup << 'b'; :a.to_s << 'b'") }
  assert_equal ["literal string will be frozen in the future", "string returned by :a.to_s will be frozen in the future"], said
end

check "an id leads back to its object" do
  [Object.new, nil, -3].each { |object| assert ObjectSpace._id2ref(object.object_id).equal?(object) }
  assert_raises(RangeError) { ObjectSpace._id2ref(2**60) }
end

check "collections are timed only on request" do
  GC.measure_total_time = false
  before = GC.total_time
  GC.start
  assert_equal before, GC.total_time
  GC.measure_total_time = true
  GC.start
  assert GC.total_time > before
end
