require_relative "../support"

check "the debug gem stops at a breakpoint, shows the frames and steps out" do
  write("program.rb", "def add(a, b)\n  sum = a + b\n  sum * 2\nend\np [1].map { add(it, 10) }\n")
  commands = ["break 3", "continue", "p sum", "finish", "continue"].join(";;")
  output = run("ruby", "-rdebug/start", "program.rb", RUBY_DEBUG_COMMANDS: commands, NO_COLOR: "1")
  assert_includes output, "Object#add(a=1, b=10) at", "program.rb:3\n", "=> 11\n", "program.rb:4 #=> 22\n", "[22]\n"
end

check "power_assert shows the value of each call" do
  write("program.rb", <<~RUBY)
    require "power_assert"
    def explain(&block) = PowerAssert.start(block, assertion_method: :explain) { |context| context.yield.then { puts context.message } }
    explain { "ab".upcase.size == 3 }
  RUBY
  assert_includes run("ruby", "program.rb"), "|    false\n", "|      2\n", "\"AB\"\n"
end
