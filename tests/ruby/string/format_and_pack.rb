require_relative "../check"

check "integers" do
  assert_equal "+0042|2a   |..fd6|0b101|  007", format("%+05d|%-5x|%x|%#b|%5.3d", 42, 42, -42, 5, 7)
  assert_equal "100000000000000000000", format("%d", 10**20)
end

check "floats" do
  assert_equal "2.68|1.234500e+03|1e+10|0x1.8p+0|  Inf", format("%.2f|%e|%g|%a|%5f", 2.675, 1234.5, 1e10, 1.5, 1 / 0.0)
  assert_equal 70_002, format("%.70000f", 0.5).size
end

check "widths count characters, and arguments have names" do
  assert_equal "  é|é", format("%3<a>s|%{a}", a: "é")
  assert_raises(KeyError, "key<b> not found") { format("%<b>s", a: 1) }
  assert_raises(ArgumentError, "too few arguments") { format("%s" * 2, 1) }
end

check "what is packed is unpacked" do
  values = [-2, 513, 2**63, 1.5, "ab", 0x20ac, 2**70, "f0", "tail"]
  assert_equal values, values.pack("cnQ>GA4UwH2Z*").unpack("cnQ>GA4UwH2Z*")
end

check "transfer encodings" do
  assert_equal ["aGk=\n", "=C3=A9=\n", "\":&D`\n"], [["hi"].pack("m"), ["é"].pack("M"), ["hi"].pack("u")]
  assert_equal "hi", "a G\nk".unpack1("m")
  assert_raises(ArgumentError, "invalid base64") { "aGk".unpack("m0") }
end

check "fixed decimals agree with exact arithmetic away from ties" do
  random = Random.new(3)
  300.times do
    number, decimals = random.rand * (10**random.rand(-8..16)), random.rand(0..16)
    assert_equal format("%.#{decimals}f", number.to_r), format("%.#{decimals}f", number)
  end
  assert_equal "0|2|0.00|1.00|-0.0|0.12", format("%.0f|%.0f|%.2f|%.2f|%.1f|%.2f", 0.5, 1.5, 0.0, 0.999, -0.01, 0.125)
end

check "a fraction is formatted exactly, to any number of decimals" do
  random = Random.new(1)
  200.times do
    fraction, decimals = Rational(random.rand(10**30), 1 + random.rand(10**random.rand(25))), 1 + random.rand(60)
    assert_equal fraction.round(decimals), format("%.#{decimals}f", fraction).to_r
  end
  assert_equal %w[100.00 0.01 -1 0.3], [format("%.2f", 99.999r), format("%.2f", 0.005r), format("%.0f", -0.5r), format("%.1f", 1/3r)]
  assert_equal %w[0000 6667], [7, 2/3r].map { format("%.3000000f", it)[-4..] }
end

check "a packed pointer leads back to its String, and no other does" do
  assert_equal ["left", "ri", nil], ["left", "right", nil].pack("pPp").unpack("pP2p")
  assert_raises(ArgumentError) { [8].pack("J").unpack("p") }
end
