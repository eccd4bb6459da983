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

check "sets of ASCII letters leave the others alone" do
  text = "aéé  日ab"
  assert_equal [3, "éé  日", "aéé 日ab", "aé 日ab", "béé  日bb", 5], [text.count("a-z"), text.delete("a-z"), text.squeeze(" "), text.squeeze,
                                                                    text.tr("a", "b"), text.count("^a-z")]
  assert_equal '"é\#{a}#é\u0085\xFF"'.sub('\u0085', "\u0085".inspect[1...-1]), "é\#{a}#é\u0085\xFF".inspect
end

check "a successor changes only the end" do
  assert_equal ["é aba.", "x1.10", "a-10", "b0"], ["é aaz.", "x1.09", "a-9", "a9"].map(&:succ)
end

check "a table gives the same the second time" do
  2.times do
    assert_equal ["\x93\xFA\xB1".b, "日ｱ"], ["日ｱ".encode("Shift_JIS").b, "\x93\xFA\xB1".encode("UTF-8", "Shift_JIS")]
    assert_raises(Encoding::UndefinedConversionError) { "é".encode("KOI8-R") }
  end
  assert_equal "\0\0\0a\0\0\xFF\xFD\0\x01\xF6\0".b, "a\xFF😀".encode("UTF-32BE", invalid: :replace).b
end

check "base64 in lines, and quoted-printable" do
  bytes = Random.new(1).bytes(500)
  assert_equal [bytes, bytes, "=C3=A9=\n"], [[bytes].pack("m").unpack1("m"), [bytes].pack("m").gsub("\n", "\r\n").unpack1("m"), ["é"].pack("M")]
end

check "folding agrees with raising and lowering in Latin and Cyrillic" do
  [*0xe0..0x12f, *0x132..0x17f, *0x400..0x52f].pack("U*").each_char { assert_equal it.upcase.downcase, it.downcase(:fold) }
end
