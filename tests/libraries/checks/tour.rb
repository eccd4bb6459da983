require_relative "../compare"

expected = output_of(CRUBY, "tour.rb", "main")

%w[main inside before used].each do |place|
  check "ordinary libraries give CRuby's results: #{place}" do
    assert_same_lines expected, output_of(RUTILE, "tour.rb", place)
  end
end
