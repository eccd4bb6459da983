require_relative "../check"

check "old objects keep the young ones that they are given" do
  holder = Struct.new(:field).new
  array, hash, captured = [], {}, nil
  store = ->(value) { captured = value }
  sleeper = Fiber.new { kept = nil; loop { kept = Fiber.yield(kept) || kept } }.tap(&:resume)
  GC.start
  holder.field = +"field"
  array << +"item"
  hash[+"key"] = +"value"
  array.instance_variable_set(:@side, +"side")
  store.call(+"captured")
  sleeper.resume(+"parked")
  2.times { Array.new(200) { +"churn" }; GC.start(full_mark: false) }
  assert_equal ["field", ["item"], { "key" => "value" }, "side", "captured", "parked"],
               [holder.field, array, hash, array.instance_variable_get(:@side), captured, sleeper.resume]
end

check "a fiber that nothing refers to is collected, even inside a built-in" do
  seen = ObjectSpace::WeakMap.new
  20.times { |index| seen[index] = Fiber.new { [2, 1].sort { Fiber.yield } }.tap(&:resume) }
  GC.start
  assert seen.size <= 1
end

check "an object holds any number of variables, in order" do
  object = Object.new
  names = Array.new(100) { |index| :"@v#{index}" }
  names.each { |name| object.instance_variable_set(name, name.to_s) }
  object.remove_instance_variable(names.delete_at(3))
  GC.start
  assert_equal names, object.instance_variables
  assert_equal names.map(&:to_s), (names.map { |name| object.instance_variable_get(name) })
end

check "caches notice redefinition, and outlive collected classes" do
  ask = ->(object) { object.answer }
  3.times do |round|
    kind = Class.new { define_method(:answer) { round } }
    assert_equal round, ask.call(kind.new)
    kind.prepend(Module.new { def answer = :prepended })
    assert_equal :prepended, ask.call(kind.new)
    GC.start
  end
end
