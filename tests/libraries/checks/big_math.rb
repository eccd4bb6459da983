require_relative "../compare"

check "the installed BigMath gives CRuby's digits" do
  assert_same_lines output_of(CRUBY, "big_math.rb"), output_of(RUTILE, "big_math.rb")
end
