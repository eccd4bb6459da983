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
