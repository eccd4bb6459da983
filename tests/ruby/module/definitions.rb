require_relative "../check"

module Loud
  def greet = super.upcase
end

class Greeter
  def self.added = @added ||= []
  def self.method_added(name) = added.push(name).then { super }
  def greet = "hi"
  alias hello greet
  prepend Loud

  private

  attr_reader :secret
end

check "prepend, alias, visibility and hooks" do
  assert_equal %w[HI hi], [Greeter.new.greet, Greeter.new.hello]
  assert_equal %i[greet hello secret], Greeter.added
  assert_raises(NoMethodError, "private method 'secret' called for an instance of Greeter") { Greeter.new.secret }
end

check "undef hides an inherited method, and remove uncovers it" do
  child = Class.new(Greeter) { undef hello; def greet = "yo" }
  child.remove_method(:greet)
  assert_equal [false, "HI"], [child.method_defined?(:hello), child.new.greet]
end

check "a constant names a class, and may be private" do
  outer = Module.new
  inner = outer.const_set(:Inner, Class.new)
  Object.const_set(:Outer, outer)
  assert_equal ["Outer::Inner", inner], [inner.name, Object.const_get("Outer::Inner")]
  outer.private_constant :Inner
  assert_raises(NameError, "private constant Outer::Inner referenced") { outer::Inner }
end

check "a class cannot be reopened as something else" do
  assert_raises(TypeError, "superclass mismatch for class Greeter") { eval "class Greeter < String; end" }
  assert_raises(TypeError, /\AGreeter is not a module/) { eval "module Greeter; end" }
end

check "attributes that a core method asks for are the program's" do
  owner = Class.new do
    %i[shown].each(&method(:attr_accessor))
    [self, :folded].inject(:attr_accessor)

    private # rubocop:disable Lint/UselessAccessModifier -- it applies to the reader below

    %i[hidden].each(&method(:attr_reader))
  end
  object = owner.new
  object.shown = object.folded = 1
  assert_equal [%i[@folded @shown], [:hidden]], [object.instance_variables.sort, owner.private_instance_methods(false)]
end

check "an error names a class as the class names itself" do
  named = Class.new { def self.name = "Nickname" }
  assert_raises(NoMethodError, /instance of Nickname/) { named.new.absent }
end

check "a constant may start with a capital of any encoding" do
  name = "Été".encode("ISO-8859-1")
  assert_equal 1, Module.new.tap { it.const_set(name, 1) }.const_get(name)
end
