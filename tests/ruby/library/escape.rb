require_relative "../check"
require "cgi/escape"
require "erb/escape"

check "HTML" do
  assert_equal "&lt;é &amp; &quot;&#39;&gt;", ERB::Escape.html_escape(%(<é & "'>))
  assert_equal "&lt;".encode("UTF-16LE"), CGI.escapeHTML("<".encode("UTF-16LE"))
  assert_equal "<é€&lt;&#99999999999;", CGI.unescapeHTML("&lt;&#233;&#x20ac;&amp;lt;&#99999999999;")
end

check "URLs" do
  assert_equal ["a+%C3%A9%2B", "a%20b"], [CGI.escape("a é+"), CGI.escapeURIComponent("a b")]
  assert_equal ["a é%z", "a+ "], [CGI.unescape("a+%C3%A9%z"), CGI.unescapeURIComponent("a+%20")]
end
