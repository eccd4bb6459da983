require_relative "../check"
require "stringio"

check "writing overwrites, and pads a gap" do
  io = StringIO.new(+"héllo")
  io.write "J"
  io.pos = 8
  io.print 1, 2
  assert_equal "Jéllo\u0000\u000012", io.string
end

check "reading by lines, characters and bytes" do
  io = StringIO.new("é1\r\nrest")
  assert_equal ["é", "1", "re".b, "st", nil], [io.getc, io.gets(chomp: true), io.read(2), io.read, io.gets]
end

check "a frozen string is read-only" do
  assert_raises(IOError, "not opened for writing") { StringIO.new("a".freeze).write("b") }
end

check "text added to a string of ASCII gives it its encoding, unless either is binary" do
  written = ->(string, text) { StringIO.new(string).tap { |io| io.write(text) }.string }
  assert_equal "é", written.call("".encode("US-ASCII"), "é")
  assert_equal "é".b, written.call("".b, "é")
  assert_equal "\xFF", written.call(+"", "\xFF".b)
end

check "paragraphs end at gaps of LF or CRLF" do
  text = "a\r\n\r\nb\n\r\nc\r\nd\n\n\r\n\re\r\n"
  assert_equal ["a\r\n\r\n", "b\n\r\n", "c\r\nd\n\n\r\n", "\re\r\n"], StringIO.new(text).readlines("")
  assert_equal ["a", "b", "c\r\nd", "\re\r\n"], StringIO.new(text).readlines("", chomp: true)
end

check "lines of UTF-16 end at whole characters" do
  %w[UTF-16LE UTF-16BE].each do |encoding|
    lines = StringIO.new("é\n\u0A41\n".encode(encoding)).readlines
    assert_equal ["é\n", "\u0A41\n"], lines.map { it.encode("UTF-8") }
  end
end

check "text that the string's encoding cannot hold is refused" do
  stream = StringIO.new("".encode("ISO-8859-1"))
  assert_raises(Encoding::CompatibilityError) { stream.write("€") }
  stream.write("é", "\xff".b, "\xfe".b.force_encoding("US-ASCII"))
  assert_equal [0xe9, 0xff, 0xfe], stream.string.bytes
end

check "reopening on another StringIO goes on from its place" do
  first = StringIO.new("a\nb\n").tap(&:gets)
  assert_equal "b\n", StringIO.new.reopen(first).gets
end

check "a write sees what its argument's to_s did" do
  io = StringIO.new(+"abc")
  mover = Object.new
  mover.define_singleton_method(:to_s) { (io.pos = 5) && "x" }
  io.write(mover)
  assert_equal "abc\0\0x", io.string
end
