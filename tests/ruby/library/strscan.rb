require_relative "../check"
require "strscan"

check "anchors and look-behind start at the position, unless fixed" do
  [[false, "b"], [true, nil]].each do |fixed, expected|
    scanner = StringScanner.new("ab", fixed_anchor: fixed)
    scanner.getch
    assert_equal expected, scanner.check(/\Ab/)
    assert_equal expected, scanner.check(/(?<!a)b/)
  end
end

check "groups, in any encoding" do
  %w[UTF-8 ISO-8859-1 EUC-JP].each do |encoding|
    scanner = StringScanner.new("§ key=12;".encode(encoding))
    scanner.skip_until(" ")
    assert_equal "key=12", scanner.scan(/(?<name>\w+)=(?<value>\d+)/)
    assert_equal ["key", "12", ";", 8], [scanner[:name], scanner[-1], scanner.rest, scanner.charpos]
  end
end

check "the string may shrink, and the position may split a character" do
  scanner = StringScanner.new(+"é€ abc")
  (0..5).each do |position|
    scanner.pos = position
    scanner.check(/\X|\b|[^a]+/i)
    assert_equal "abc", scanner.scan_until(/\babc/) && scanner.matched
  end
  scanner.string.clear
  assert_equal [nil, nil, ""], [scanner.matched, scanner.scan(//), scanner.rest]
end

check "a string in a legacy encoding may change between scans" do
  text = ("あい " * 100).encode("Shift_JIS")
  scanner = StringScanner.new(text)
  assert_equal "あい", scanner.scan(/\S+/).encode("UTF-8")
  text[3, 2] = "abcd"
  assert_equal " abcd", scanner.scan(/ \S+/)
  text.force_encoding("ISO-8859-1")
  assert_equal 2, scanner.skip(/ ./i)
end

check "groups, bytes and what surrounds a match" do
  scanner = StringScanner.new("é key=1;")
  assert_equal [0xC3, 0xA9, nil], [scanner.scan_byte, scanner.peek_byte, scanner[1]]
  scanner.pos = 2
  scanner.scan_until(/(?<name>\w+)=(?<none>x)?/)
  assert_equal ["key", "key", nil, nil, "key="], [scanner[:name], scanner["name"], scanner[:none], scanner[3], scanner[-3]]
  assert_equal ["é ", "1;", 4, 6], [scanner.pre_match, scanner.post_match, scanner.matched_size, scanner.charpos]
  assert_raises(IndexError, "undefined group name reference: other") { scanner[:other] }
end
