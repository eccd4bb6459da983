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

check "a special byte is found wherever it sits in a string" do
  ["\"", "\\", "\n", "\0", "\x1F"].product((0..17).to_a) do |special, at|
    text = "é!#]\x7F 0123456789abc".dup.insert(at, special)
    assert_equal [text], JSON.parse(JSON.generate([text]))
    assert_equal JSON.generate(text, script_safe: true), JSON.generate(text)
  end
end

check "keys that look alike stay apart" do
  members = %w[axb ayb axb a é].each_with_index.map { |key, index| { key => [index] } }
  assert_equal members, JSON.parse(members.to_json)
  assert_equal members.map { |one| one.transform_keys(&:to_sym) }, JSON.parse(members.to_json, symbolize_names: true)
end

check "a Coder's block is asked about broken text and odd keys" do
  coder = JSON::Coder.new { |value, is_key| is_key ? value.inspect : value.bytes }
  assert_equal '{"1":[255]}', coder.dump({ 1 => "\xFF" })
end

check "duplicate keys and old names warn only when deprecations are shown" do
  require "stringio"
  uses = [-> { JSON.parse('{"a":1,"a":2}') }, -> { JSON.generate({ a: 1, "a" => 2 }) }, -> { JSON.unparse(1) }, -> { JSON.dump_default_options }]
  warned = [false, true].map do |is_shown|
    Warning[:deprecated] = is_shown
    uses.count do |use|
      $stderr = StringIO.new
      use.call
      $stderr.string.include?("json 3.0")
    end
  ensure
    $stderr = STDERR
    Warning[:deprecated] = false
  end
  assert_equal [0, 4], warned
end
