require_relative "../check"

def constant_under(mode, source) = Module.new.module_eval("# shareable_constant_value: #{mode}\nVALUE = #{source}; VALUE")

check "literal freezes literals all the way down, and refuses what else is unshareable" do
  assert Ractor.shareable?(constant_under("literal", "[{ name: 'x' }]"))
  assert_raises(Ractor::IsolationError) { constant_under("literal", "[Object.new]") }
end

check "experimental_everything freezes the value, and experimental_copy a copy" do
  $value = [+"x"]
  assert Ractor.shareable?(constant_under("experimental_copy", "$value"))
  assert_equal false, $value.frozen?
  assert constant_under("experimental_everything", "$value").equal?($value)
  assert $value.first.frozen?
end
