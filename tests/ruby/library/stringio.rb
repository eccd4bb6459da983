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
