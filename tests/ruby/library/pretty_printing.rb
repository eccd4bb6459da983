require_relative "../check"
require "pp" # rubocop:disable Lint/RedundantRequireStatement -- it defines PP # rubocop:disable Lint/RedundantRequireStatement -- PP itself is used

Point = Struct.new(:x, :y)

check "only the groups that do not fit are broken" do
  assert_equal "{a: [1, 2],\n \"b\" =>\n  [300000,\n   400000]}\n", PP.pp({ a: [1, 2], "b" => [300_000, 400_000] }, +"", 14)
  assert_equal "#<struct Point\n x=1,\n y=Set[2]>\n", PP.pp(Point.new(1, Set[2]), +"", 14)
  assert_equal "\"a\\n\" + \"b\"\n", "a\nb".pretty_inspect
end

check "a cycle is cut" do
  list = [1]
  assert_equal "[1, [...]]", PP.singleline_pp(list << list, +"")
end

check "a class lays itself out" do
  custom = Object.new
  def custom.pretty_print(printer) = printer.group(2, "<", ">") { 4.times { |n| printer.text("w#{n}").then { printer.fill_breakable } } }
  assert_equal "<w0 w1\n  w2 w3\n  >\n", PP.pp(custom, +"", 8)
end
