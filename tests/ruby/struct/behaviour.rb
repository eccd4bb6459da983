require_relative "../check"

Point = Struct.new(:x, :y)
Size = Data.define(:width, :height) do
  def initialize(width:, height: width) = super
end

check "a Struct's members are reached by name and position, and are no instance variables" do
  point = Point.new(1)
  point[-1] = 2
  assert_equal [[1, 2], 2, []], [point.to_a, point["y"], point.instance_variables]
  assert_equal point, Point.new(y: 2, x: 1)
  assert_raises(NameError) { point[:z] }
  assert_raises(ArgumentError, "struct size differs") { Point.new(1, 2, 3) }
  assert_raises(FrozenError) { point.freeze.x = 0 }
end

check "a Struct may contain itself" do
  point = Point.new(1)
  point.y = point
  assert_equal "#<struct Point x=1, y=#<struct Point:...>>", point.inspect
  assert_equal 1, { point => 1 }[point]
end

check "Data passes keywords to initialize, and is frozen" do
  assert_equal "#<data Size width=2, height=2>", Size.new(2).inspect
  assert_equal Size[2, 5], Size.new(2).with(height: 5)
  assert Size.new(2).frozen?
  assert_raises(ArgumentError, "missing keyword: :b") { Data.define(:a, :b).new(1) }
end

check "both match patterns" do
  assert(([Point.new(1, 2), Size.new(3)] in [Point[1, _], Size(height: 3)]))
end
