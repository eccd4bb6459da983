require_relative "../check"

# The events of the block in this file, with lines counted from the block's own.
def events(*kinds, details: [], &block)
  base = block.source_location[1]
  seen = []
  trace = TracePoint.new(*kinds) do |point|
    seen << [point.event, point.lineno - base, *details.map { point.public_send(it) }] if point.path == __FILE__
  end
  trace.enable(&block)
  seen
end

def spin(rounds)
  total = 0
  index = 0
  while index < rounds
    total += yield(index)
    index += 1
  end
  total
end

def double(number) = number * 2
def fail_inside = raise(IOError, "inside")

check "a statement is reported on the line of its first step, and a loop's only once" do
  seen = events(:line) do
    count =
      double(1)
    while count < 4
      count += 1
    end
  end
  assert_equal [2, 3, 4, 4], seen.map(&:last)
end

check "redo and retry do not enter again" do
  tries = 0
  seen = events(:b_call) do
    [1].each { redo if (tries += 1) < 3 }
  end
  assert_equal [[:b_call, 0], [:b_call, 1]], seen
end

check "calls and returns carry their methods and values" do
  object = Class.new { define_method(:made) { [1].each { it } } }.new
  seen = events(:call, :return, details: [:method_id]) { object.made.then { double(2) } }
  assert_equal [%i[call made], %i[return made], %i[call double], %i[return double]], seen.map { it.values_at(0, 2) }
  assert_equal [4], events(:return, details: [:return_value]) { double(2) }.map(&:last)
end

check "built-in methods are reported, whether they are written in Rust or in Ruby" do
  seen = events(:c_call, :c_return, details: [:method_id]) { [3].each { it.chr } }
  assert_equal [%i[c_call each], %i[c_call chr], %i[c_return chr], %i[c_return each]], seen.map { it.values_at(0, 2) }
  assert_equal [3, 7], events(:c_return, details: [:return_value]) { [1 + 2].each { break 7 if it } }.map(&:last)
end

check "an exception is reported once, and so is each frame that it leaves" do
  seen = events(:raise, :rescue, :return, :b_return) do
    begin
      [1, 2].sort_by { fail_inside }
    ensure
      double(1)
    end
  rescue IOError
    nil
  end
  assert_equal %i[raise return b_return return rescue b_return], seen.map(&:first)
end

check "raising the same exception again is reported again" do
  error = IOError.new
  assert_equal 2, events(:raise) { 2.times { raise error rescue nil } }.size
end

check "what a hook raises reaches the program" do
  trace = TracePoint.new(:return) { raise ArgumentError, "from the hook" if it.method_id == :fail_inside }
  assert_raises(ArgumentError, "from the hook") { trace.enable { fail_inside } }
end

check "class bodies are reported with their class" do
  seen = events(:class, :end, details: [:self]) { eval("class TracedClass; end", TOPLEVEL_BINDING, __FILE__, __LINE__) }
  assert_equal [[:class, 0, TracedClass], [:end, 0, TracedClass]], seen
end

check "a hook reads and changes the variables of the frame" do
  trace = TracePoint.new(:call) { it.binding.local_variable_set(:number, it.binding.local_variable_get(:number) + 1) }
  assert_equal 12, trace.enable(target: method(:double)) { double(5) }
end

check "hot code is reported from the moment that a hook is enabled, and not after" do
  calls = 0
  trace = TracePoint.new(:call) { calls += 1 if it.method_id == :double }
  total = spin(30_000) do |index|
    trace.enable if index == 20_000
    trace.disable if index == 20_100
    double(index)
  end
  assert_equal [100, 29_999 * 30_000], [calls, total]
end

check "a target is reported though it was inlined into hot code" do
  calls = 0
  trace = TracePoint.new(:return) { calls += 1 }
  spin(30_000) do |index|
    trace.enable(target: method(:double)) if index == 29_000
    double(index)
  end
  trace.disable
  assert_equal 1000, calls
end

check "a fiber that was suspended before the hook was enabled is reported" do
  fiber = Fiber.new do
    Fiber.yield
    :after.to_s
  end
  fiber.resume
  assert_equal [[:line, 0], [:fiber_switch], [:line, -3], [:fiber_switch]], events(:line, :fiber_switch) { fiber.resume }.map { it[0] == :line ? it : it.take(1) }
end

check "a backtrace from before tracing keeps its lines" do
  error = assert_raises(IOError) { fail_inside }
  events(:line) { double(1) }
  assert_equal method(:fail_inside).source_location[1], error.backtrace_locations[0].lineno
end

check "every kind of instruction gives the same result under tracing" do
  program = lambda do |given = 1, *rest, key: :k, &block|
    found = case [given, rest, { key: }]
            in [Integer => number, [], { key: Symbol }] then "#{number}#{key} #{/o#{number}/o.source}"
            end
    outer = nil
    [1].each(&proc { |item| outer = item unless given.nil? })
    [found, outer, block&.call(2), !given, (1.5 + given) * 2, rest << 1]
  end
  assert_equal program.call { it + 1 }, TracePoint.new {}.enable { program.call { it + 1 } }
end

check "threads are reported as they begin and end" do
  seen = []
  thread = TracePoint.new(:thread_begin, :thread_end) { seen << [it.event, it.self] }.enable(target_thread: nil) { Thread.new {}.join }
  assert_equal [[:thread_begin, thread], [:thread_end, thread]], seen
end

check "a trace function gets its six arguments" do
  seen = []
  set_trace_func(proc { |event, _path, _line, name, _binding, owner| seen << [event, owner] if name == :double })
  double(1)
  set_trace_func(nil)
  assert_equal [["call", Object], ["return", Object]], seen
end

check "an event cannot be read outside its hook" do
  assert_raises(RuntimeError, "access from outside") { TracePoint.new {}.lineno }
end

check "a definition is seen to call its hook" do
  seen = events(:c_call, details: [:method_id]) { Class.new { def named = nil } }
  assert seen.include?([:c_call, 0, :method_added])
end

check "a trace function first hears of its own setting" do
  seen = []
  set_trace_func(proc { |event, _, _, name| seen << [event, name] })
  set_trace_func(nil)
  assert_equal ["c-return", :set_trace_func], seen.first
end

def passing_on = yield
def leaving_early = passing_on { return :early }

check "break gives its value to the block, and return to the method" do
  values = ->(&block) { events(:return, :b_return, details: [:return_value], &block).map(&:last) }
  assert_equal [:out, nil, 1], (values.call { passing_on { break :out } && 1 })
  assert_equal [nil, nil, :early, 1], (values.call { leaving_early && 1 })
end

check "Method#call reports the attribute that it reads" do
  reader = Struct.new(:width).new(3).method(:width)
  assert_equal [[:width, 3], [:call, 3]], events(:c_return, details: %i[method_id return_value]) { reader.call }.map { it.last(2) }
end

check "a target is one method, though another has the same block" do
  object = Object.new
  body = proc {}
  %i[wanted other].each { object.define_singleton_method(it, &body) }
  seen = []
  TracePoint.new(:call) { seen << it.method_id }.enable(target: object.method(:wanted)) { [object.other, object.wanted] }
  assert_equal [:wanted], seen
end

check "what a hook raises is no event" do
  seen = []
  trace = TracePoint.new(:call, :raise) { (seen << it.event) && raise(IOError) }
  assert_raises(IOError) { trace.enable { leaving_early } }
  assert_equal [:call], seen
end
