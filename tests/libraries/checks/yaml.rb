require_relative "../compare"
require "stringio"
require "yaml"

check "dumps, loads and errors are CRuby's" do
  assert_same_lines output_of(CRUBY, "yaml.rb"), output_of(RUTILE, "yaml.rb")
end

check "nesting is refused past the limit, in each style" do
  assert_equal 1, YAML.load(("{a: " * 4000) + ("}" * 4000)).size
  ["[" * 4001, "{a: " * 1_000_000, "- " * 1_000_000, "? " * 1_000_000].each do |text|
    assert_raises(Psych::SyntaxError, /nesting depth/) { YAML.load(text) }
  end
end

check "a byte order mark costs no key" do
  text = "\uFEFFa: 1\r\nb: é\r\n"
  [text, text.encode("UTF-16BE"), StringIO.new(text)].each { |source| assert_equal({ "a" => 1, "b" => "é" }, YAML.load(source)) }
end

check "a stream is read only as far as needed, and its errors pass through" do
  endless = Class.new do
    def external_encoding = Encoding::UTF_8
    def read(_size) = "--- 1\n"
  end
  assert_equal [1, 1], YAML.enum_for(:load_stream, endless.new).first(2)
  assert_raises(IOError, "gone") { YAML.load(Class.new(endless) { def read(_size) = raise(IOError, "gone") }.new) }
  assert_raises(Psych::SyntaxError) { YAML.load(Class.new(endless) { def read(size) = "a" * (size + 1) }.new) }
end

check "an emitter refuses events out of order, and stays refused" do
  emitter = Psych::Emitter.new(StringIO.new)
  assert_raises(RuntimeError, "expected STREAM-START") { emitter.end_mapping }
  assert_raises(RuntimeError) { emitter.start_stream(Psych::Parser::UTF8) }
  assert_raises(TypeError) { Psych::Emitter.allocate.end_stream }
end
