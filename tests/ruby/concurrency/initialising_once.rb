require_relative "../check"

def pattern = /#{yield}/o

check "a /o regexp whose builder fails is built by the next thread" do
  gate = Queue.new
  first = Thread.new { pattern { raise IOError if gate.pop } rescue :failed }
  Thread.pass until first.stop?
  second = Thread.new { pattern { "second" } }
  Thread.pass until second.stop?
  gate << true
  assert_equal [:failed, /second/, /second/], [first.value, second.value, pattern { "third" }]
end

def recursive(depth) = /#{depth > 0 ? recursive(depth - 1).source : 'x'}y/o
def early(text) = /#{text or return :none}/o

check "the code in a /o regexp belongs to its method" do
  assert_equal [/xyy/, /xyy/], [recursive(1), recursive(5)]
  assert_equal [:none, /a/], [early(nil), Thread.new { early("a") }.value]
  count = 0
  assert_equal [[/1a/, /1a/], 1], [%w[a b].map { /#{count += 1}#{it}/o }, count]
end

check "no thread sees a built-in library half loaded, even if the program's code runs meanwhile" do
  Object.define_method(:require) { |feature| Thread.pass.then { super(feature) } }
  Object.define_singleton_method(:method_added) { |_| 300.times { nil } }
  libraries, seen = { "stringio" => :StringIO, "date" => :Date, "socket" => :Socket, "bigdecimal" => :BigDecimal }, Set.new
  size = ->(name) { Object.const_get(name).instance_methods(false).size }
  Thread.current.priority = -3
  watcher = Thread.new { loop { libraries.each_value { seen << [it, size.call(it)] if Object.const_defined?(it) } && Thread.pass } }
  libraries.each_key { require it }
  watcher.kill.join
  assert_equal [], seen.to_a - libraries.values.map { [it, size.call(it)] }
end
