require_relative "../check"
require "socket"

Warning[:experimental] = false

def round_trip(value, **) = Ractor.new { Ractor.receive }.send(value, **).value

check "a shareable value comes back as itself, and any other as a copy" do
  large = Ractor.make_shareable(Array.new(3) { it.to_s * 100_000 })
  [Ractor.make_shareable({ a: [+"b"] }), large, Ractor.current, Ractor::Port.new, -"text"].each { assert round_trip(it).equal?(it) }
  [[+"b"].freeze, +"text"].each { assert !round_trip(it).equal?(it) }
end

check "a port belongs to the Ractor that made it" do
  port = Ractor::Port.new
  assert_equal [Ractor::Error] * 2, Ractor.new(port) { |it| [(it.receive rescue $!.class), (it.close rescue $!.class)] }.value
  assert_raises(Ractor::ClosedError) { Ractor.new { Ractor::Port.new }.value << 1 }
  (port << 1).close
  assert_equal 1, port.receive
  assert_raises(Ractor::ClosedError) { port.receive }
end

check "a monitor hears how it ended" do
  port = Ractor::Port.new
  failing = Ractor.new { (Thread.current.report_on_exception = false) || Ractor.receive.then { raise KeyError } }
  assert failing.monitor(port)
  failing << :go
  assert_equal [:aborted, false, :aborted], [port.receive, failing.monitor(port), port.receive]
end

check "moving takes what is not shareable, and nothing else" do
  kept, taken = "kept".freeze, +"taken"
  holder = [kept, [taken].freeze]
  inner = holder[1]
  assert_equal ["kept", ["taken"]], round_trip(holder, move: true)
  GC.start
  assert_equal [false, true, true, true], [kept, taken, holder, inner].map { Ractor::MovedObject === it }
  assert_raises(Ractor::MovedError) { taken.size }
  assert_raises(TypeError) { [].concat(holder) }
end

check "an Array that moves while it is being read does no harm" do
  list = Array.new(20) { "item #{it}" }
  begin
    list.each { round_trip(list, move: true) && GC.start }
  rescue TypeError, Ractor::MovedError
    nil
  end
  assert Ractor::MovedObject === list
end

check "a socket moves with what was read ahead" do
  near, far = UNIXSocket.pair
  near.write("first\nsecond\n")
  far.gets
  Ractor.new { Ractor.receive.then { |socket| socket.write(socket.gets.upcase) && socket.close } }.send(far, move: true).join
  assert_equal "SECOND\n", near.read
end

check "a shareable Proc has its own variables and self" do
  factor = 2
  double = Ractor.shareable_lambda(self: 10) { |number| (number * factor) + self }
  assert_equal [16, true, true], [Ractor.new(double) { it.call(3) }.value, double.lambda?, Ractor.shareable?(double)]
  text = +"mutable"
  assert_raises(Ractor::IsolationError, /'text'/) { Ractor.shareable_proc { text } }
  assert_raises(ArgumentError, /\(factor\)/) { Ractor.new { factor } }
  assert_raises(SyntaxError, /'factor'/) { Ractor.shareable_proc { eval("factor", nil, __FILE__, __LINE__) }.call }
end

SETTINGS = { level: +"info" }

check "what CRuby would refuse to read is the Ractor's own copy" do
  assert_equal "info!", Ractor.new { SETTINGS[:level] << "!" }.value
  assert_equal "info", SETTINGS[:level]
end

check "an isolated thread belongs to the Ractor that started it" do
  Ractor[:setting] = 1
  assert_equal [true, 1], Thread::Isolated.new { [Ractor.main?, Ractor[:setting]] }.value
  assert_equal [false, nil], Ractor.new { Thread::Isolated.new { [Ractor.main?, Ractor[:setting]] }.value }.value
end

check "Ractors do not count against the limit, and end in a forked child" do
  waiting = Array.new(Thread::Isolated.limit + 1) { Ractor.new { Ractor.receive } }
  assert Process.wait2(fork { exit!(Ractor.count == 1 && waiting[0].value.nil?) })[1].success?
  assert_equal waiting.size, waiting.sum { (it << 1).value }
end

check "an object that holds a Proc of its own method is judged without going round" do
  holder = Class.new { def initialize = @call = method(:itself).to_proc.freeze }.new
  assert !Ractor.shareable?(holder)
  assert Ractor.shareable?(holder.freeze)
end
