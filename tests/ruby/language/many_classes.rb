# Call sites that meet more classes than they list, and definitions that must reach them.
require_relative "../check"

def family(base, count = 20) = Array.new(count) { Class.new(base).new }

check "a site with many classes finds each one's method, and every later definition" do
  base = Class.new { def size(unit = 1) = unit }
  members = family(base)
  sizes = -> { members.map { it.size } }
  2.times { assert_equal [1] * 20, sizes.call }
  members[15].class.class_eval { def size = 15 }
  members[16].define_singleton_method(:size) { 16 }
  members[17].class.class_eval { attr_accessor :size }
  members[17].size = 17
  2.times { assert_equal [15, 16, 17, 1], sizes.call[15, 4] }
  base.prepend(Module.new { def size(*) = super(2) })
  assert_equal [2, 15], sizes.call[14, 2]
  assert_equal sizes.call, members.map(&:size)
  members[18].class.send(:private, :size)
  assert_raises(NoMethodError, /private method/) { sizes.call }
  assert_raises(NoMethodError, /private method/) { members.map(&:size) }
end

check "super from a method that many classes inherit" do
  root = Class.new { def label(prefix = "") = "#{prefix}root" }
  base = Class.new(root) { def label = super("base of ") }
  members = family(base)
  2.times { assert_equal ["base of root"], members.map(&:label).uniq }
  GC.start
  base.include(Module.new { def label(prefix) = super("#{prefix}mixin of ") })
  2.times { assert_equal ["base of mixin of root"], members.map(&:label).uniq }
  root.remove_method(:label)
  assert_raises(NoMethodError, /super: no superclass/) { members.last.label }
end

check "a definition in a class whose methods have been looked up only through a subclass or an instance" do
  middle = Class.new(Class.new { def kind = :root })
  object = Class.new(middle).new
  kind = -> { object.kind }
  assert_equal :root, kind.call
  middle.define_method(:kind) { :middle }
  assert_equal :middle, kind.call
  object.extend(Module.new)
  assert_equal :middle, kind.call
  later = Module.new { def kind = :mixin }
  assert !object.is_a?(later)
  object.extend(later)
  assert_equal [:mixin, true], [kind.call, object.is_a?(later)]
end

check "parameters that are not passed take their defaults, by any route" do
  subject = Class.new { def all(one, two = one + 1, three: two + 1, &block) = [one, two, three, block&.call] }.new
  2.times do
    assert_equal [1, 2, 3, nil], subject.all(1)
    assert_equal [1, 5, 6, :block], subject.all(1, 5) { :block }
    assert_equal [1, 2, 3, nil], subject.send(:all, 1)
    assert_equal [1, 2, 9, nil], subject.public_send(:all, 1, three: 9)
    assert_raises(ArgumentError) { subject.send(:all) }
    assert_raises(ArgumentError) { subject.all(1, 2, 3) }
  end
end

check "a constant that one site reads in many scopes" do
  base = Class.new.tap { it.const_set(:LIMIT, 1) }
  types = Array.new(3) { Class.new(base) }
  limits = -> { types.map { it::LIMIT } }
  2.times { assert_equal [1, 1, 1], limits.call }
  types[1].const_set(:LIMIT, 2)
  types[2].include(Module.new.tap { it.const_set(:LIMIT, 3) })
  2.times { assert_equal [1, 2, 3], limits.call }
end
