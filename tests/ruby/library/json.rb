require_relative "../check"
require "json"

check "values survive a round trip" do
  value = { "text" => "é\n\"\u{1f600}", "numbers" => [1, -0.5, 2**80, 1e20], "rest" => [nil, true, {}, []] }
  [JSON.generate(value), JSON.pretty_generate(value), value.to_json(ascii_only: true)].each do |text|
    assert_equal value, JSON.parse(text)
  end
  assert_equal %({\n  "a": [\n    1\n  ],\n  "b": []\n}), JSON.pretty_generate({ a: [1], b: [] })
end

check "options" do
  assert_equal({ a: [Rational(3, 2)] }, JSON.parse('{"a":[1.5,]}', symbolize_names: true, allow_trailing_comma: true, decimal_class: Rational))
  assert JSON.parse('[["a"]]', freeze: true)[0][0].frozen?
  assert JSON.load("NaN").nan?
  assert_equal '"<\/"', JSON.generate("</", script_safe: true)
end

check "an object's own to_json gets the depth" do
  point = Class.new { def to_json(*state) = { x: 1 }.to_json(*state) }.new
  assert_equal %([\n  {\n    "x": 1\n  }\n]), JSON.pretty_generate([point])
end

check "bad input" do
  ["", "\uFEFF{}", "[1,]", "01", "NaN", '"\ud800"', "\"\n\"", '"\\', "{} x", "/*"].each do |text|
    assert_raises(JSON::ParserError) { JSON.parse(text) }
  end
  assert_raises(JSON::NestingError) { JSON.parse("[" * 1000) }
  assert_raises(JSON::ParserError) { JSON.parse("[" * 20_000, max_nesting: false) }
  assert_raises(JSON::NestingError) { JSON.generate([].tap { |list| list << list }) }
  [Float::NAN, "\xff"].each { |value| assert_raises(JSON::GeneratorError) { JSON.generate(value) } }
end
