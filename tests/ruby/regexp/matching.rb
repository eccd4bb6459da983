require_relative "../check"

check "\\w, \\d and \\s are ASCII, but brackets and boundaries are not" do
  assert_equal [%w[caf], %w[café], %w[café]], [/\w+/, /[[:alpha:]]+/, /(?u)\w+/].map { "café".scan(it) }
  assert_equal [nil, 0], ["café" =~ /caf\b/, "café" =~ /(?a)caf\b/]
  assert_equal nil, "ék" =~ /é[\W]/i
end

check "escapes spell characters" do
  assert_equal 1, "aé€" =~ /\xC3\xA9\u{20ac}/
  assert_equal 1, "a\xFF".b =~ /\xFF/n
end

check "positions count characters in any encoding" do
  match = "あいう".encode("EUC-JP").match(Regexp.new("い(.)".encode("EUC-JP")))
  assert_equal [[2, 3], [4, 6]], [match.offset(1), match.byteoffset(1)]
end

check "a backward search may match past where it starts" do
  assert_equal [0, 4], ["blabla".rindex(/bla/, 0), "aébaéb".rindex(/é./, 4)]
end

check "an anchor may be repeated" do
  assert_equal [0, 0], ["ab" =~ /a^?b/, ",a" =~ /(?:^|,)+a(?=b)?/]
end

check "a broken string is refused" do
  assert_raises(ArgumentError) { "\xFF".match?(/a/) }
end

check "replacements" do
  assert_equal "b-a \\", "a-b".sub(/(?<x>.)-(?<y>.)/, '\k<y>-\k<x> \\\\')
  assert_equal "-é-a-", "éa".gsub(//, "-")
  assert_equal "2 4", "1 2".gsub(/(\d)/) { $1.to_i * 2 }
  assert_equal "1b", "ab".gsub(/a/, "a" => 1)
end

check "a match keeps the string as it was" do
  text = +"abc"
  match = text.match(/b/)
  text.clear
  assert_equal %w[a b c], [match.pre_match, match[0], match.post_match]
end

check "a search that backtracks at length still finds its match" do
  assert_equal 24, "#{"a" * 23}-aab" =~ /(a+)+\1b/
end

check "nested repeats do not take exponential time" do
  assert_equal [nil, 62], ["#{"a" * 60}!" =~ /^(a+)+$/, "#{"é" * 60}!\né" =~ /^(?:é|[^!])+$/]
end

check "a match is found behind choices that fail in exponentially many ways" do
  run = "a" * 200
  assert_equal [run, nil], /^(a+)+b|a*$/.match(run).to_a
  assert_equal ["#{run}c", run], /\A(?:(?:a|aa)+b|(a*)c)/.match("#{run}c").to_a
  assert_equal run, run[/#{"a?" * 200}#{run}/]
  assert_equal 201, "#{run}!a" =~ /(?:a+){2,60}$|a$/
end

check "look-arounds, atomic groups, counts and Unicode do not make a failure exponential" do
  words = "#{"é" * 80} #{"a" * 80}!"
  patterns = [/\A(\p{L}+\s?)*\z/, /\A([[:alpha:]]+ ?)*\z/i, /\A(?=(?:[éa]+ ?)+\z)/, /\A(?>(?:[éa]+ ?)+\z)/,
              /\A(?:(?<!!)[éa]+ ?)+\z/, /\A(?:[éa]{1,9} ?){1,99}\z/, /\A (?: [éa] + \s ? ) + \z/x]
  assert_equal [], patterns.grep(->(pattern) { pattern.match?(words) })
end

check "a long subject is searched in linear time" do
  text = "#{"a" * 30_000}!@"
  assert_equal [nil, nil, nil], [/(?:a|b)+$/, /[a-z]+\d?@/, /a.*a.*a.*b/].map { text =~ it }
end

check "letters have an age" do
  patterns = [/\p{Age=1.1}/, /\p{age=6.1}/, /\p{^AGE=3.2}/, /\P{Age=2.0}/, /[\p{Age=3.2}&&[^a]]/]
  assert_equal %w[aé aé€😀 😀 €😀 é€], (patterns.map { |pattern| "aé€😀".scan(pattern).join })
  assert_raises(RegexpError) { Regexp.new("\\p{Age=99.0}") }
end

check "Latin-1 letters are letters" do
  text = "café au lait".encode("ISO-8859-1")
  assert_equal [[4, 2, 4], [3, 2, 4]], [/[[:alpha:]]+/, /\w+/].map { text.scan(it).map(&:size) }
  assert_equal "4 2 4", text.gsub(/\b\S+/) { it.size }
end

check "a search can time out" do
  assert_raises(Regexp::TimeoutError) { Regexp.new('^(a*)*\1b?\1$', timeout: 0.01).match?("#{"a" * 100_000}x") }
end

check "an interpolated piece keeps the encoding that its escapes require" do
  lead = /[\xC2-\xDF]/n
  assert_equal [Encoding::BINARY, "\xC3".b], [/x#{lead}+/.encoding, "xé".b[/x(#{lead})/, 1]]
  assert_equal Encoding::BINARY, /#{'\xFF'.b}/.encoding
  kana = Regexp.new('\xA4\xA2'.encode("EUC-JP"))
  assert_equal 1, "aあ".encode("EUC-JP") =~ /#{kana}+/
  assert_equal [Encoding::US_ASCII, Encoding::EUC_JP], [/#{'\d'.b}+/.encoding, /#{kana}\xA4\xA2/e.encoding]
  assert_raises(RegexpError, /encoding mismatch in dynamic regexp/) { /é#{lead}/ }
  assert_raises(RegexpError, /encoding mismatch in dynamic regexp/) { /#{kana}#{lead}/ }
  assert_raises(Encoding::CompatibilityError) { /a#{"b".encode("UTF-16LE")}/ }
end

check "a match that lies wholly behind the search is found once" do
  behind = /(?<=\Ka)/
  assert_equal [%w[a a], "x-bc-b", "xAbcAb"], ["xabcab".scan(behind), "xabcab".gsub(behind, "-"), "xabcab".gsub(behind, &:upcase)]
  assert_equal 2, "xabcab".to_enum(:scan, behind).count
end
