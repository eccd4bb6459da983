# Parses a catalogue with REXML, queries it with XPath and writes it out again.
require "harness"
require "rexml/document"

books = Array.new(400) do |n|
  %(<book id="b#{n}" lang="#{n % 4 == 0 ? "fr" : "en"}"><title>Volume #{n} &amp; notes</title>) +
    %(<price currency="EUR">#{rand(100)}.50</price><summary>#{"A short sentence. " * rand(1..6)}</summary></book>)
end
text = "<catalogue>\n#{books.join("\n")}\n</catalogue>"

run_benchmark do
  document = REXML::Document.new(text)
  raise "wrong titles" unless REXML::XPath.match(document, "//book[@lang='fr']/title").map(&:text).size == 100
  raise "wrong output" unless document.to_s.size == text.size
end
