require_relative "../check"

def use_libraries
  %w[bigdecimal cgi/escape date digest erb/escape json strscan zlib].each { |name| require name }
  [CGI.escape("a é"), Date.parse("3 Feb 2001").iso8601, Digest::MD5.hexdigest("a"), ERB::Escape.html_escape("<"),
   JSON.pretty_generate(JSON.parse('{"a":[1]}')), StringScanner.new("ab").scan(/a/), Zlib.gunzip(Zlib.gzip("a")),
   (BigDecimal("1.5") * 3).to_s]
end

check "libraries work whether required inside the thread or before it" do
  inside = Thread::Isolated.new { use_libraries }.value
  assert_equal use_libraries, inside
  assert_equal inside, Thread::Isolated.new { use_libraries }.value
end

check "objects in mid-use are copied" do
  objects = [StringScanner.new("ab").tap(&:getch), Digest::SHA512.new << "a", Date.new(2001, 2, 3)]
  results = Thread::Isolated.new(*objects) { |scanner, sum, date| [scanner.getch, (sum << "b").digest, date + 1] }.value
  assert_equal ["b", Digest::SHA512.digest("ab"), Date.new(2001, 2, 4)], results
  assert_equal "b", objects[0].rest
end
