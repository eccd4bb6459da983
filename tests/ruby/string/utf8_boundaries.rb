require_relative "../check"

check "a first character ends where the whole String would be valid" do
  edges = [0x41, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0]
  (0x7f..0xff).to_a.product(edges, [0x41, 0x80], [0x41, 0xbf]) do |bytes|
    text = bytes.pack("C*").force_encoding("UTF-8")
    assert_equal (1..4).find { text.byteslice(0, it).valid_encoding? } || 1, text.chars[0].bytesize
  end
end

check "short Strings of every length are copied whole" do
  letters = [*"a".."z"]
  20.times { |size| assert_equal letters[1, size], (+"" << letters.join[1, size]).chars }
end

check "escapes have their least width" do
  assert_equal '"\x01\u00E9\u{1F600}\xFF"', "\x01é😀\xFF".dump
end

check "UTF-16 and a converter in pieces" do
  assert_equal ["\0a\xD8\x3D\xDE\0".b, "a😀"], ["a😀".encode("UTF-16BE").b, "a\0\x3D\xD8\0\xDE".encode("UTF-8", "UTF-16LE")]
  assert_raises(Encoding::InvalidByteSequenceError) { "\x3D\xD8a\0".encode("UTF-8", "UTF-16LE") }
  converter = Encoding::Converter.new("UTF-8", "UTF-16BE")
  assert_equal ["\0a", "", "\0\xE9", "\0b"].map(&:b), ["a", "\xC3", "\xA9", "b"].map { converter.convert(it).b }
  assert_equal ['"é&amp;&quot;"', "a\nb\n"], ['é&"'.encode(xml: :attr), "a\r\nb\r".encode(universal_newline: true)]
end
