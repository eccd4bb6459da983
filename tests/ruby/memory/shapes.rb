require_relative "../check"

class Row
  attr_accessor :a, :b

  def initialize(names) = names.each_with_index { |name, index| instance_variable_set(name, index) }
  def bump = @c = (@c || 0) + 1
  def extra = @extra
end

NAMES = ("@a".."@l").map(&:to_sym)

check "variables keep their values and order once a class has run out of shapes" do
  random = Random.new(1)
  600.times do
    names = NAMES.shuffle(random:)
    row = Row.new(names)
    assert_equal names, row.instance_variables
    assert_equal names.index(:@a), row.a
    assert_equal names.index(:@c) + 1, row.bump
    row.b = :written
    assert_equal [:written, nil], [row.instance_variable_get(:@b), row.extra]
  end
end

check "such an object is copied, dumped, frozen and emptied like any other" do
  names = NAMES.shuffle(random: Random.new(2))
  row = Row.new(names)
  [row.dup, Marshal.load(Marshal.dump(row))].each do |copy|
    assert_equal [names, (0...12).to_a], [copy.instance_variables, names.map { copy.instance_variable_get(it) }]
  end
  assert_equal 0, row.remove_instance_variable(names[0])
  assert_equal names.drop(1), row.instance_variables
  assert_raises(FrozenError) { row.freeze.bump }
end
