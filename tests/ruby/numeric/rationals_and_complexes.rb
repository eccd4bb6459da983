require_relative "../check"

check "Rationals stay in lowest terms" do
  assert_equal "(-1/2)", Rational(2, -4).inspect
  assert_equal [1r / 2, 1r, 9r / 4], [1r / 3 + 1r / 6, 2r / 3 * 3 / 2, (2r / 3)**-2]
  assert_equal 1r / 8, 2**-3
end

check "Rationals come from text and from Floats" do
  assert_equal [3r / 4, 1250r, 1r / 3], ["0.75 cups".to_r, Rational("1.25e3"), 0.333.rationalize(0.01)]
  assert_equal [3r / 10, 1r / 2], [0.3.rationalize, 0.5.to_r]
  assert_raises(ArgumentError) { Rational("1/3x") }
end

check "Complex arithmetic is exact on exact parts" do
  assert_equal [Complex(-5, 10), Complex(11r / 25, 2r / 25), Complex(-1, 0)], [(1 + 2i) * (3 + 4i), (1 + 2i) / (3 + 4i), 1i**2]
  assert_equal ["(1.0-2i)", Complex(0, -1)], [Complex("1.0-2i").inspect, "-i".to_c]
  assert_raises(RangeError) { 1i.to_f }
  assert_raises(NoMethodError) { 1i < 2 }
end

check "a power on an axis or a diagonal is exact, however high" do
  assert_equal [Complex(0, -1), Complex(-4, 4)], [Complex(0, 1)**((10**30) + 3), Complex(1, -1)**5]
  assert_equal Complex(Rational(-1, 4), 0), Complex(1, 1)**-4
end

check "a Complex adds with whatever its parts' + has become" do
  reader, writer = IO.pipe
  child = fork do
    $VERBOSE = nil
    Integer.define_method(:+) { |_| 7 }
    writer.print (Complex(1, 2) + Complex(3, 4)).rect
    exit!(0)
  end
  writer.close
  assert_equal "[7, 7]", reader.read
  Process.wait(child)
end
