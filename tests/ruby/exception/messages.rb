require_relative "../check"

def failure(message, backtrace) = IOError.new(message).tap { it.set_backtrace(backtrace) }

check "full_message puts the class after the first line" do
  assert_equal "a.rb:1: x (IOError)\ny\n\tfrom b.rb:2\n",
               failure("x\ny", %w[a.rb:1 b.rb:2]).full_message(highlight: false)
  assert_equal "a.rb:1: \e[1mx (\e[1;4mIOError\e[m\e[1m)\e[m\n", failure("x", %w[a.rb:1]).full_message(highlight: true)
  assert_equal "Traceback (most recent call last):\n\t1: from b.rb:2\na.rb:1: IOError\n",
               failure("", %w[a.rb:1 b.rb:2]).full_message(highlight: false, order: :bottom)
end

check "an error raised while another is handled has it as its cause" do
  error = assert_raises(IOError) do
    raise "first"
  rescue RuntimeError
    raise IOError
  end
  assert_equal "first", error.cause.message
  assert_raises(ArgumentError, "circular causes") { raise error.cause, cause: error }
end

check "a backtrace names methods and blocks" do
  def fails = [1].each { |number| raise "here" if number }
  labels = assert_raises(RuntimeError) { fails }.backtrace_locations.first(3).map(&:label)
  assert_equal ["block in Object#fails", "Array#each", "Object#fails"], labels
end

check "runaway recursion can be rescued" do
  def endless = endless
  assert_raises(SystemStackError) { endless }
end

check "a backtrace shows no method that the core called for its own ends" do
  error = assert_raises(NameError) { require_relative "fixtures/failing" }
  assert_equal ["<top (required)>", "Kernel#require_relative"], error.backtrace_locations.first(2).map(&:label)
end

check "a frozen exception still has its backtrace" do
  assert_equal __LINE__, assert_raises(IOError) { raise IOError }.freeze.backtrace.first[/:(\d+):/, 1].to_i
end

check "raise goes through an overridden set_backtrace" do
  trimmed = Class.new(StandardError) { def set_backtrace(lines) = super(lines.first(1)) }
  assert_equal 1, assert_raises(trimmed) { raise trimmed }.backtrace.size
end

check "the default method_missing is in no backtrace" do
  ghost = Class.new { def method_missing(*) = super }.new # rubocop:disable Lint/UselessMethodDefinition
  labels = assert_raises(NoMethodError) { ghost.absent }.backtrace_locations.map(&:base_label)
  assert_equal 1, labels.count("method_missing")
end

check "Kernel.raise is in no backtrace" do
  assert_equal "Kernel#exit", assert_raises(SystemExit) { exit }.backtrace_locations.first.label
end

check "a syntax error in broken text has a valid message" do
  assert_raises(SyntaxError, /invalid multibyte/) { eval("x\xFF = 1") }
end

check "a wrong magic comment is quoted with its file" do
  assert_raises(ArgumentError, /\Aodd\.rb:1: .*coding: klingon/m) { eval("# coding: klingon\n1", nil, "odd.rb") }
end
