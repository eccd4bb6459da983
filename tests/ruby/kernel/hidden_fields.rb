require_relative "../check"
require "date"
require "stringio"

check "built-in objects keep their state beside any number of the program's variables" do
  [0, 1, 3, 20, 200, 0].each do |count|
    fill = ->(object) { count.times { object.instance_variable_set(:"@v#{it}", it) } }
    early, late = [Time, StringIO, Set].map { |base| Class.new(base).allocate.tap(&fill) }, [Time.at(5), Date.new(2024, 3, 1), StringIO.new("ab")]
    early.zip([[2024, 2], ["ab"], [[7]]]) { |object, arguments| object.send(:initialize, *arguments) }
    late.each(&fill)
    assert_equal [2, "ab", true, 5, 3, "ab"], [early[0].month, early[1].read, early[2].include?(7), late[0].to_i, late[1].month, late[2].read]
    assert_equal [count] * 6, (early + late).map { it.instance_variables.size }
  end
end
