require_relative "../check"

check "indexes count characters" do
  text = "añb€c" * 40
  assert_equal ["ñ", "c", "€c", nil], [text[1], text[-1], text[198, 5], text[200]]
  assert_equal [3, 198], [text.index("€"), text.rindex("€")]
  assert_equal "c€bña", text[0, 5].reverse
end

check "a search never starts inside a character" do
  assert_equal nil, "\x83\x5c".dup.force_encoding("Shift_JIS").index("\\")
  assert_equal false, "é".end_with?("\xA9")
end

check "an invalid byte is one character" do
  assert_equal ["a", "\xE2", "\x82", "b"], "a\xE2\x82b".chars
  assert_equal "a\uFFFDb", "a\xE2\x82b".scrub
  assert_equal '"a\xE2\x82b"', "a\xE2\x82b".inspect
  assert_raises(ArgumentError, "invalid byte sequence in UTF-8") { "\xFF a".split }
end

check "parts are replaced in place" do
  text = +"héllo wörld"
  text[1] = "e"
  text[/w(.)/, 1] = "o"
  assert_equal "hello", text.slice!(0, 5)
  assert_equal "> world", text.insert(0, ">")
end

check "case follows Unicode, but not in binary strings" do
  assert_equal ["STRASSE", "ǅa", "àb"], ["straße".upcase, "ǆA".capitalize, "ÀB".downcase]
  assert_equal "\xC3\x80b".b, "ÀB".b.downcase
end

check "character sets" do
  assert_equal "h*ll*", "hello".tr("aeiou", "*")
  assert_equal "ifmmp" * 100, ("hello" * 100).tr("a-y", "b-z")
  assert_equal [3, "eo", "helo"], ["hello".count("^eo"), "hello".delete("h-m"), "hello".squeeze]
end

check "a backslash in a set escapes any character" do
  assert_equal "a\\", "a\\1-".delete("\\1\\-")
end

check "successors carry" do
  assert_equal %w[aaa 2.0 a-10 Ba0], %w[zz 1.9 a-9 Az9].map(&:succ)
end

check "lines and fields" do
  assert_equal %w[a b], "a\r\nb\n".lines(chomp: true)
  assert_equal ["a\n\n", "b"], "a\n\n\nb".lines("")
  assert_equal [%w[a b], ["a", "b c"]], [" a  b ".split, "a b c".split(" ", 2)]
  assert_equal ["a", "", "b", ""], "a,,b,".split(",", -1)
end

check "an impossible size is refused" do
  assert_raises(ArgumentError) { "abcd" * (2**62) }
end

check "crypt takes its scheme from the salt, and a stored hash is its own salt" do
  assert_equal "$1$abc$uAXS.Zj1ZDNcW9iX1TVH2/", "a".crypt("$1$abc$")
  { "ab" => 13, "$5$rounds=1000$salt$" => 63, "$6$rounds=1000$salt$" => 106, "$2b$04$#{'a' * 21}e" => 60 }.each do |salt, size|
    hash = "sésame".crypt(salt)
    assert_equal [size, hash], [hash.size, "sésame".crypt(hash)]
    assert hash != "other".crypt(hash)
  end
  ["!!", "éé", "$2", "$9$a"].each { |salt| assert_raises(Errno::EINVAL) { "a".crypt(salt) } }
  assert_raises(ArgumentError) { "a".crypt("a") }
  assert_raises(ArgumentError) { "a\0".crypt("ab") }
end
