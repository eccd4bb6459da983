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

check "atomic groups and look-aheads that read far are not read again" do
  text = "#{'a' * 60_000}!@"
  patterns = [/\w++@/, /(?>a|b)++@/, /\A(?:(?=a*)a)*@/, /\A(?:(?!a*b)a)*@/, /\A(\w*\s*,?)*\z/, /a\w*+@/, /(?:(?>a*)b|a)*@@/]
  assert_equal [], patterns.reject { Regexp.linear_time?(it) }
  assert_equal [], (patterns.select { it.match?(text) })
  assert_equal nil, text.rindex(/a+@/)
end

check "a pattern whose outcome depends on its groups is not called linear" do
  assert_equal [false] * 5, [/(a)\1/, /(a)\g<1>/, /(a)?(?(1)b)/, /(?=(a)*)/, /(?~a)/].map { Regexp.linear_time?(it) }
  assert Regexp.linear_time?("A+", Regexp::IGNORECASE)
end

check "long text needs no more than memory" do
  assert_equal 600_000, ("ab" * 300_000)[/\A(?:(a)|b|c\d)*\z/].size
  assert_equal 40_000, "#{'(' * 20_000}#{')' * 20_000}"[/\A(?<pair>\(\g<pair>*\))\z/].size
end

check "calls, levels and conditions" do
  assert_equal ["(a(b)c)", "(a(b)c)", "a(b)c"], "x(a(b)c)".match(/(?<all>\((?<inside>(?:[^()]|\g<all>)*)\))/).to_a
  palindrome = /\A(?<word>|.|(?:(?<letter>.)\g<word>\k<letter+0>))\z/
  assert_equal %w[reer level], %w[reer level lever].grep(palindrome)
  assert_equal %w[<a> a], %w[<a> a <a a>].grep(/\A(<)?a(?(1)>)\z/)
  assert_raises(RegexpError, /never ending recursion/) { Regexp.new('(?<a>b|\g<a>c)') }
end

check "an absence takes the longest text that holds no match" do
  assert_equal ["/* a * / */", "/**/"], "/* a * / */ b /**/ */".scan(%r{/\*(?~\*/)\*/})
  assert_equal %w[a b], "ab".scan(/(?~ab)/).first(2)
end

check "case is folded as Unicode says" do
  assert_equal [0, 0, 0, nil], ["STRASSE" =~ /straße/i, "\u212A" =~ /k/i, "ǆ" =~ /[Ǆ]/i, "ß" =~ /\As\z/i]
  assert_equal "Éé", "Éé"[/(é)\1/i]
end

check "a list of words is tried in order" do
  assert_equal %w[in ink é i], "int ink éa i".scan(/\b(?:ink|a|in|b|int|é|éa|i)/)
end

check "a pattern may nest as deeply as on CRuby" do
  assert_equal 1, "ab" =~ Regexp.new("#{'(?:c|x?' * 4000}b#{')' * 4000}")
  assert_equal 0, "W299" =~ Regexp.new(Array.new(300) { "(?i)w#{it}" }.join("|"))
  assert_raises(RegexpError, /parse depth limit over/) { Regexp.new(("(" * 5000) + (")" * 5000)) }
end

check "a wrong literal is refused before the code runs" do
  assert_raises(SyntaxError) { eval("raise 'reached'; /\\p{Absent}/") }
end
