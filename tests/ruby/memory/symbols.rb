require_relative "../check"
require "json"

ROUNDS = ENV.key?("RUTILE_GC_STRESS") ? 60 : 400

# A literal would be pinned.
def fresh(name) = name.to_sym

def survivors(prefix)
  2.times { GC.start }
  Symbol.all_symbols.count { it.name.include?(prefix) }
end

# A few may stay in stale registers.
def assert_freed(prefix)
  ROUNDS.times { yield "#{prefix}#{it}" }
  count = survivors(prefix)
  assert count < 20, "#{count} Symbols with #{prefix} are left"
end

# Frees whatever is not kept, and gives its ids to other names.
def churn
  GC.start
  Array.new(ROUNDS) { :"filler_#{rand(1 << 40)}" }
  GC.start
end

check "Symbols made from text are freed" do
  assert_freed("plain_") { it.to_sym }
  assert_freed("key_") { JSON.parse(%({"#{it}": 1}), symbolize_names: true) }
  assert_freed("loaded_") { Marshal.load(Marshal.dump(it.to_sym)) }
  assert_freed("formatted_") { format("%{#{it}}", Hash.new(1)) }
  assert_freed("block_") { |name| [Class.new { def method_missing(*) = 1 }.new].each(&name.to_sym) }
end

check "asking about a name leaves nothing behind" do
  assert_freed("asked_") { 1.respond_to?(it) }
  assert_freed("Asked_") { Object.const_defined?("Comparable::#{it}") }
  assert_freed("variable_") { instance_variable_get("@#{it}") }
  assert_freed("sent_") { |name| assert_raises(NoMethodError) { 1.send(name) } }
end

check "names go with the class or the code that had them" do
  assert_freed("method_") { |name| Class.new { define_method(name) { 1 } }.new.send(name) }
  assert_freed("attribute_") { |name| Class.new { attr_accessor name }.new.send(name) }
  assert_freed("Constant_") { Module.new.const_set(it, 1) }
  assert_freed("shared_") { Class.new.class_variable_set("@@#{it}", 1) }
  assert_freed("member_") { Struct.new(it.to_sym).new(1).to_h }
  assert_freed("local_") { eval("#{it} = :#{it}_too", binding, __FILE__, __LINE__) }
  assert_freed("defined_") { Class.new.class_eval("def #{it} = 1", __FILE__, __LINE__) }
  assert_freed("bound_") { binding.local_variable_set(it, 1) }
end

check "whatever refers to a Symbol keeps its name" do
  names = Array.new(12) { "kept_#{it}" }
  holder = Class.new do
    define_method(names[0]) { 1 }
    attr_reader names[1]
    class_eval "def literal(#{names[2]} = 0) = :#{names[3]}", __FILE__, __LINE__
  end
  holder.const_set(names[4].capitalize, 1)
  holder.class_variable_set("@@#{names[5]}", 1)
  holder.instance_variable_set("@#{names[6]}", 1)
  body = names[7].to_sym.to_proc
  table = { names[8].to_sym => names[9].to_sym }
  scope = binding.tap { it.local_variable_set(names[10], 1) }
  eval("$#{names[11]} = 1", binding, __FILE__, __LINE__)
  churn

  assert_equal ["kept_0", "kept_1", "literal"], holder.instance_methods(false).map(&:name).sort
  assert_equal 5, holder.new.tap { it.instance_variable_set("@#{names[1]}", 5) }.send(names[1])
  assert_equal names[2], holder.instance_method(:literal).parameters[0][1].name
  assert_equal names[3], holder.new.literal.name
  assert_equal ["Kept_4", "@@kept_5", "@kept_6"], (holder.constants + holder.class_variables + holder.instance_variables).map(&:name)
  assert body.inspect.include?("&:kept_7")
  assert_equal [names[8], names[9]], table.first.map(&:name)
  assert_equal 1, scope.local_variable_get(names[10])
  assert global_variables.map(&:name).include?("$kept_11")
end

check "a Symbol outlives the evaluated code that named it" do
  symbol = eval(":outliving", binding, __FILE__, __LINE__)
  location = Class.new.tap { it.class_eval("def gone_method = caller_locations(0, 1)[0]", __FILE__, __LINE__) }.new.send("gone_method")
  churn
  assert_equal "outliving", symbol.name
  assert_equal "gone_method", location.base_label
end

check "a weak map forgets a freed Symbol, and never gives another" do
  map = ObjectSpace::WeakMap.new
  keys = Array.new(ROUNDS) { Object.new }
  keys.each_with_index { |key, index| map[key] = :"weak_#{index}" }
  churn
  keys.each_with_index { |key, index| assert [nil, "weak_#{index}"].include?(map[key]&.name) }
end

if defined?(Rutile)
  check "a message keeps its Symbols, and so does the heap that receives it" do
    channel = Rutile::Channel.new(4)
    sender = lambda do |out|
      out << fresh("sent_1") << { fresh("sent_2") => [fresh("sent_3")] } << fresh("sent_4").to_proc
      nil
    end
    Thread.new(sender, channel).join
    churn
    received = Array.new(3) { channel.receive }
    churn
    assert_equal %w[sent_1 sent_2 sent_3], [received[0], *received[1].first.flatten].map(&:name)
    assert received[2].inspect.include?("&:sent_4")
  end

  check "a new heap keeps the Symbols that it started with" do
    Object.const_set(:SETTING, [fresh("inherited_1")])
    gate = Rutile::Channel.new(0)
    reader = Thread.new(->(signal, argument) { signal.receive && [SETTING[0].name, argument.name] }, gate, fresh("argument_2"))
    Object.send(:remove_const, :SETTING)
    churn
    gate << true
    assert_equal %w[inherited_1 argument_2], reader.value
  end

  check "Symbols that crossed heaps are freed" do
    channel = Rutile::Channel.new(1)
    assert_freed("crossed_") { (channel << it.to_sym).receive }
  end
end
