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
