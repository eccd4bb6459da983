require_relative "../support"

def report(source, *switches)
  write("program.rb", source)
  refusal("ruby", *switches, "program.rb")
end

check "an error is pointed at, and a spelling suggested" do
  assert_equal <<~TEXT, report("1.succ + [].frist.abs\n")
    program.rb:1:in '<main>': undefined method 'frist' for an instance of Array (NoMethodError)

    1.succ + [].frist.abs
               ^^^^^^
    Did you mean?  first
  TEXT
  assert_includes report("def one(a) = a\none(1, 2)\n"), "| one(1, 2)\n      ^^^\n", "| def one(a) = a\n          ^^^\n"
  assert_includes report("{ size: 1 }.fetch(:sise)"), "Did you mean?  :size"
end

check "a missing end is found" do
  assert_includes report("class A\n  def b\n    if c\n  end\nend\n"), "Unmatched keyword, missing `end' ?", "> 3      if c"
end

check "each helper can be turned off" do
  assert_equal 2, report("[].frist", "--disable=error_highlight").lines.size
  assert_equal 1, report("[].frist", "--disable=did_you_mean,error_highlight").lines.size
  assert_equal 1, report("[].frist", "--disable-gems").lines.size
end

check "nothing is loaded for an error that is only rescued, and a subclass's text is added once" do
  assert_equal "[]\n", run("ruby", "-e", "([].frist rescue $!.message); p $LOADED_FEATURES.grep(/\\//)")
  assert_equal 1, report("class E < KeyError; def detailed_message(**) = super + ' mine'; end; raise E").scan("mine").size
end

check "the message gets out though the helpers cannot load" do
  assert_includes report("$LOAD_PATH.clear; [].frist"), "undefined method 'frist'"
  assert_includes report("Process.setrlimit(:NOFILE, 3); [].frist"), "undefined method 'frist'"
end

check "an error in a trap or an isolated thread is reported" do
  assert_includes run("ruby", "-e", "trap(:USR1) { puts(([].frist rescue $!.detailed_message)); exit }; Process.kill(:USR1, $$); sleep"), "frist"
  assert_includes report("def work = [].frist\nThread.new(method(:work)).join"), "Did you mean?  first"
end
