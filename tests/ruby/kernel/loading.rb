require_relative "../check"

$LOAD_PATH << "#{__dir__}/fixtures"
$loads = 0

check "a file is required once, by any name and any number of threads" do
  assert_equal 1, Array.new(3) { Thread.new { require "counted" } }.count(&:value)
  assert_equal [false, false], [require_relative("fixtures/../fixtures/counted.rb"), require("counted")]
  assert_equal 1, $loads
  load "counted.rb"
  assert_equal 2, $loads
end

check "a missing file is a LoadError" do
  assert_equal "absent", assert_raises(LoadError, "cannot load such file -- absent") { require "absent" }.path
end

check "no thread sees a class that is still being autoloaded" do
  Object.autoload :Gradual, "gradual"
  assert_equal "gradual", Object.autoload?(:Gradual)
  assert_equal [true] * 3, Array.new(3) { Thread.new { Gradual.ready? } }.map(&:value)
  assert_equal nil, Object.autoload?(:Gradual)
end

check "the extensions that hold CRuby's encodings can be required" do
  %w[enc/utf_16be enc/trans/single_byte.so enc/encdb].each { |name| require name }
  assert_raises(LoadError) { require "enc/absent" }
end

check "a literal can be compiled to remember where it was written" do
  code = RubyVM::InstructionSequence.compile("\n-> { 'a' }", "some.rb", "some.rb", 1, frozen_string_literal: true, debug_frozen_string_literal: true)
  literal = code.eval
  assert literal.call.equal?(literal.call)
  assert_raises(FrozenError, %(can't modify frozen String: "a", created at some.rb:2)) { literal.call << "b" }
end
