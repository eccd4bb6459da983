require_relative "../check"

def scope_with(value, &block) = binding

check "eval reads and writes the locals around it" do
  total = 1
  eval("total += 1; fresh = 3")
  assert_equal [2, nil], [total, defined?(fresh)]
end

check "a Binding keeps the locals that are added to it" do
  scope = scope_with(5) { :yielded }
  scope.eval("doubled = value * 2")
  scope.local_variable_set(:extra, 1)
  assert_equal [11, :yielded, :yielded], scope.eval("[doubled + extra, yield, block.call]")
  assert_equal %i[block doubled extra value], scope.local_variables.sort
end

check "eval reports the place that it was given" do
  assert_equal ["made.rb", 8], eval("\n[__FILE__, __LINE__]", nil, "made.rb", 7)
  assert_equal "made.rb", assert_raises(SyntaxError, /made.rb:7: syntax error/) { eval("1 +", nil, "made.rb", 7) }.path
end

check "instance_eval defines on the object, class_eval on the class" do
  holder = Class.new
  holder.instance_eval { def kind = :singleton }
  holder.class_eval("def kind = :instance")
  assert_equal %i[singleton instance], [holder.kind, holder.new.kind]
  assert_equal 3, 1.instance_exec(2) { self + it }
end
