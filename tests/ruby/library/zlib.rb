require_relative "../check"
require "stringio"
require "zlib"

check "checksums" do
  assert_equal [0xcbf43926, 0x091e01de], [Zlib.crc32("123456789"), Zlib.adler32("123456789")]
end

check "data of several chunks survives a round trip" do
  data = Random.new(1).bytes(40_000) + ("a" * 70_000)
  assert_equal data, Zlib.inflate(Zlib.deflate(data))
  assert_equal data, Zlib.gunzip(Zlib.gzip(data))
  assert_equal data, Zlib::Inflate.new(47).inflate(Zlib.gzip(data))
end

check "a gzip file has a name and lines" do
  writer = Zlib::GzipWriter.new(StringIO.new("".b))
  writer.orig_name = "notes"
  writer.puts "é", "b"
  reader = Zlib::GzipReader.new(StringIO.new(writer.finish.string), encoding: "UTF-8")
  assert_equal ["notes", %W[é\n b\n]], [reader.orig_name, reader.readlines]
end

check "damage is reported" do
  assert_raises(Zlib::DataError) { Zlib.inflate("nonsense") }
  assert_raises(Zlib::BufError) { Zlib.inflate(Zlib.deflate("abc").chop) }
  assert_raises(Zlib::GzipFile::CRCError) { Zlib.gunzip(Zlib.gzip("abc").tap { |file| file.setbyte(-8, 0) }) }
  assert_raises(Zlib::StreamError) { Zlib::Deflate.new(10) }
end

check "a gzip stream stays whole when a write to its destination raises" do
  sink = Struct.new(:bytes, :fails) do
    def write(part) = (bytes << part) && fails && raise(IOError)
  end.new("".b, true)
  writer = Zlib::GzipWriter.new(sink).tap { |gzip| gzip.sync = true }
  assert_raises(IOError) { writer.write("abc") }
  sink.fails = false
  writer.finish
  assert_equal "abc", Zlib.gunzip(sink.bytes)
end

check "compressed bytes are zlib's" do
  random = Random.new(1)
  text = Array.new(5000) { random.rand(300).to_s(36) }.join(" ")
  assert_equal [0x8834da8d, 0x50d26892, 0x5f9a5ec3], [1, 6, 9].map { Zlib.crc32(Zlib.deflate(text, it)) }
end

check "a writer counts what it has only gathered" do
  writer = Zlib::GzipWriter.new(StringIO.new("".b))
  3000.times { writer.puts it }
  text = Array.new(3000) { "#{it}\n" }.join
  assert_equal [text.size, text], [writer.pos, Zlib.gunzip(writer.finish.string)]
end

check "short and long texts give the streams that a deflater does" do
  ["", "a" * 100, "a" * 16_384, Random.new(1).bytes(16_384), "ab" * 20_000].product([nil, 0, 9]) do |text, level|
    packed = Zlib.deflate(text, level)
    assert_equal Zlib::Deflate.new(level).deflate(text, Zlib::FINISH), packed
    assert_equal [text.b] * 2, [Zlib.inflate(packed), Zlib.gunzip(Zlib.gzip(text, level:))]
  end
  assert_raises(Zlib::BufError) { Zlib.inflate(Zlib.deflate("abc").chop) }
  assert_raises(Zlib::GzipFile::Error) { Zlib.gunzip(Zlib.deflate("abc")) }
end

check "many lines pass through gzip" do
  require "stringio"
  lines = Array.new(5000) { "é #{it}\n" }
  writer = Zlib::GzipWriter.new(StringIO.new("".b))
  lines.each_with_index { |line, index| writer.puts(index.even? ? line : line.chomp) }
  reader = Zlib::GzipReader.new(StringIO.new(writer.finish.string), encoding: "UTF-8")
  assert_equal [lines, 5000], [reader.each_line.to_a, reader.lineno]
end
