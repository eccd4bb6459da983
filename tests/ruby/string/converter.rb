require_relative "../check"

def bytes(text, encoding) = text.b.force_encoding(encoding)

check "a converter takes a character in pieces" do
  converter = Encoding::Converter.new("UTF-8", "UTF-16BE")
  output = "€!".bytes.map { |byte| converter.convert(byte.chr).b }
  assert_equal ["", "", "\x20\xAC".b, "\0!"], output
end

check "a converter stops when the output is full, and goes on later" do
  converter, source, output = Encoding::Converter.new("UTF-8", "UTF-32BE"), +"xy", +""
  assert_equal :destination_buffer_full, converter.primitive_convert(source, output, nil, 3)
  assert_equal 3, output.bytesize
  assert_equal :finished, converter.primitive_convert(source, output)
  assert_equal "xy".encode("UTF-32BE"), output
end

check "a converter says which bytes were wrong" do
  converter = Encoding::Converter.new("UTF-8", "ISO-8859-1")
  assert_equal :invalid_byte_sequence, converter.primitive_convert(+"\xC3z", +"")
  assert_equal [:invalid_byte_sequence, "UTF-8", "ISO-8859-1", "\xC3".b, "z"], converter.primitive_errinfo
  assert_equal "z", converter.putback
end

check "ISO-2022-JP keeps its shift between calls, and ends in ASCII" do
  converter = Encoding::Converter.new("UTF-8", "ISO-2022-JP")
  assert_equal ["\e$B;3", "@n", "\e(B"], [converter.convert("山"), converter.convert("川"), converter.finish].map(&:b)
  assert_equal "山川", bytes("\e$B;3@n\e(B", "ISO-2022-JP").encode("UTF-8")
end

check "CP50221 keeps half-width kana, and CP50220 widens it" do
  assert_equal "\e(I6\e(B", "ｶ".encode("CP50221").b
  assert_equal "カ", "ｶ".encode("CP50220").encode("UTF-8")
end

check "JIS and Windows read the same bytes as different dashes" do
  assert_equal ["\u301C", "\uFF5E"], %w[Shift_JIS Windows-31J].map { |name| bytes("\x81\x60", name).encode("UTF-8") }
end

check "a stream converts as it is read" do
  IO.pipe("UTF-16LE:UTF-8") do |reader, writer|
    writer.binmode.write("é\nü".encode("UTF-16LE").b)
    reader.binmode.set_encoding("UTF-16LE:UTF-8")
    assert_equal ["é\n", "ü"], [reader.gets, reader.getc]
  end
end

check "a stream writes one shift for a run of kanji" do
  IO.pipe do |reader, writer|
    writer.set_encoding("ISO-2022-JP")
    writer << "山" << "川"
    writer.close
    assert_equal "\e$B;3@n\e(B", reader.binmode.read
  end
end

check "a stream with a decoded character left is ready to read" do
  IO.pipe("ISO-8859-1:UTF-8") do |reader, writer|
    writer.write("x")
    reader.ungetc(reader.getc)
    assert_equal [[reader], [], []], IO.select([reader], nil, nil, 0)
  end
end
