require_relative "../check"

check "Latin-1 is not Windows-1252" do
  assert_equal "\u0080", "\x80".encode("UTF-8", "ISO-8859-1")
  assert_equal "€", "\x80".encode("UTF-8", "Windows-1252")
  assert_raises(Encoding::UndefinedConversionError, "U+20AC from UTF-8 to ISO-8859-1") { "€".encode("ISO-8859-1") }
end

check "text survives a round trip" do
  %w[UTF-16LE UTF-32BE UTF-16 EUC-JP Shift_JIS].each { |name| assert_equal "日本 a", "日本 a".encode(name).encode("UTF-8") }
end

check "options repair what cannot be converted" do
  assert_equal "a??", "a\xFFé".encode("US-ASCII", invalid: :replace, undef: :replace)
  assert_equal "&lt;&#xE9;", "<é".encode("US-ASCII", xml: :text)
end

check "a converter keeps an unfinished character for the next piece" do
  converter = Encoding::Converter.new("UTF-8", "UTF-16BE")
  assert_equal "a€".encode("UTF-16BE"), converter.convert("a\xE2") + converter.convert("\x82\xAC") + converter.finish
end

check "incompatible strings are not joined" do
  assert_raises(Encoding::CompatibilityError) { "é" + "\xFF".b }
end

check "a dump is undone" do
  ["é\n\#{a}\u{1F600}", "é".encode("UTF-16LE")].each { |text| assert_equal text, text.dump.undump }
end

check "ISO-2022-JP converts both ways" do
  mail = "a 日本\nの".encode("ISO-2022-JP")
  assert_equal "a \e$BF|K\\\e(B\n\e$B$N\e(B".b, mail.b
  assert_equal "a 日本\nの", mail.encode("UTF-8")
  assert_raises(Encoding::UndefinedConversionError) { "ｱ".encode("ISO-2022-JP") }
  assert_equal "a??", "aｱ😀".encode("ISO-2022-JP", undef: :replace).b
  %w[UTF-8 EUC-JP].each { |to| assert_raises(Encoding::InvalidByteSequenceError) { "a\xFF".encode(to, "ISO-2022-JP") } }
end

check "a converter learns the byte order from a BOM, which may arrive in pieces" do
  { "UTF-16" => %w[UTF-16LE UTF-16BE], "UTF-32" => %w[UTF-32LE UTF-32BE] }.each do |name, orders|
    orders.each do |order|
      converter = Encoding::Converter.new(name, "UTF-8")
      assert_equal "é😀", "\uFEFFé😀".encode(order).b.chars.map { converter.convert(it) }.join + converter.finish
    end
    assert_raises(Encoding::InvalidByteSequenceError) { Encoding::Converter.new(name, "UTF-8").convert("abcd") }
  end
end

check "a converter writes one BOM" do
  converter = Encoding::Converter.new("UTF-8", "UTF-16")
  assert_equal [[], [0xfe, 0xff, 0, 97], [0, 98]], ["", "a", "b"].map { converter.convert(it).bytes }
end

check "a range of double-byte letters skips the codes that are none" do
  assert_equal "ミム".encode("Shift_JIS"), "ab".encode("Shift_JIS").tr("ab", "ミ-ム".encode("Shift_JIS"))
end

check "EUC-TW has letters of four bytes" do
  assert_equal 2, "\x8E\xA3\xB0\xB1z".dup.force_encoding("EUC-TW").size
end

check "letters in title case, and scripts with unusual cases" do
  assert_equal ["lJ", "\u1F00\u0399"], ["\u01C8".swapcase, "\u1F88".swapcase]
  assert_equal ["\u1FBC", "\u1FBA\u0345", "\u10D0\u10D1"], ["\u1FB3", "\u1FB2", "\u1C90\u1C91"].map(&:capitalize)
  assert_equal "\u13A0\u13F0", "\uAB70\u13F0".downcase(:fold)
end

check "CESU-8 writes a letter beyond U+FFFF as two surrogates" do
  text = "é😀z".encode("CESU-8")
  assert_equal ["\xC3\xA9\xED\xA0\xBD\xED\xB8\x80z".b, [0xE9, 0x1F600, 0x7A]], [text.b, text.codepoints]
  assert_equal ["é😀", "é"], [text.chop, text.chop.chop].map { it.encode("UTF-8") }
  assert !"😀".dup.force_encoding("CESU-8").valid_encoding?
  converter = Encoding::Converter.new("CESU-8", "UTF-8")
  assert_equal "😀z", text.b.chars.drop(2).map { converter.convert(it) }.join
end

check "UTF8-MAC keeps accents apart, however the text is cut" do
  assert_equal "e\u0301a\u0323\u0302\u212B".b, "é\u1EAD\u212B".encode("UTF8-MAC").b
  assert_equal "\xE9t\xE9".b, "e\u0301te\u0301".encode("ISO-8859-1", "UTF8-MAC").b
  converter = Encoding::Converter.new("UTF8-MAC", "UTF-8")
  assert_equal "é\u1EAD.", "e\u0301a\u0323\u0302.".b.chars.map { converter.convert(it) }.join + converter.finish
end

check "EBCDIC, EUC-JIS-2004 and GB18030 convert both ways" do
  [%W[IBM037 Zé9 \xE9\x51\xF9], %W[EUC-JIS-2004 a\u{20089}あ a\x8F\xA1\xA1\xA4\xA2], %W[GB18030 \uE5E5\uFE10 \xA3\xA0\x84\x31\x82\x36]].each do |name, text, bytes|
    assert_equal [bytes.b, text], [text.encode(name).b, bytes.encode("UTF-8", name)]
  end
  assert_equal "\x81\r\x25".b, "a\n".encode("IBM037").encode("IBM037", crlf_newline: true).b
  assert_raises(Encoding::UndefinedConversionError) { "€".encode("IBM037") }
end

check "tr refuses a broken String even with nothing to replace" do
  assert_raises(ArgumentError) { "\xFF".tr("", "a") }
end

check "a dummy encoding shows controls by name, and all else in hex" do
  assert_equal '"\e\x24\n"', "\e$\n".dup.force_encoding("ISO-2022-JP").inspect
end
