# Dumps and loads many kinds of YAML, good and bad, and prints each outcome in a form that every Ruby writes alike.
require "date"
require "stringio"
require "yaml"

def show
  puts YAML.dump(yield).dump
rescue Psych::Exception, ArgumentError, TypeError => error
  puts "#{error.class}: #{error.message}"
end

Point = Struct.new(:x, :y)
shared = ["twice"]
texts = ["", " a", "a: b", "true", "1.5", "é 日本 😀", "two\nlines\n", "tab\t\e", "word " * 30, "😀 \u{10fffd}\\\n" * 20, "😀 é " * 30, "\u0085\u00a0\u2028\ufeff\uffff",
         "\xFF\0".b, "é".encode("ISO-8859-1")]
values = [*texts, :name, 2**70, -0.5, Float::INFINITY, nil, 1..3, Date.new(2001, 2, 3), Time.utc(2001, 2, 3, 4), Point.new(1, [2]),
          [shared, shared], { [1] => { "a" => {} } }, ArgumentError.new("no"), String]
values.each do |value|
  show { value }
  show { YAML.unsafe_load(YAML.dump(value)) }
end
[{ indentation: 5 }, { line_width: 20 }, { line_width: -1 }, { canonical: true }, { header: true }, { version: [1, 1] }].each do |options|
  show { YAML.dump({ "a" => { "b" => ["word " * 20] } }, options) }
end

document = "# Zoë's\nname: Zoë\nnote: >\n  folded\n  text\nlist: [1, {a: b}]\nbase: &base {x: 1}\ncopy:\n  <<: *base\n"
[document, document.gsub("\n", "\r\n"), "\uFEFF---\n#{document}".b, document.encode("UTF-16LE"), document.encode("Windows-1252"),
 "%TAG !e! tag:example.com,2000:\n--- !e!thing a\n", "a: #{'é' * 20_000}"].each do |text|
  show { YAML.unsafe_load(text) } unless text.encoding == Encoding::BINARY
  show { YAML.unsafe_load(StringIO.new(text)) }
end
show { YAML.load_stream("--- 1\n--- two\n...\n--- [3]\n") }
show { YAML.parse(document).root.children.map { |node| [node.start_line, node.start_column, node.end_line, node.end_column] } }

["a: [1", "a: b: c", "\ta: 1", "a: *none", "a: \"\\q\"", "a: \xFF", "a: \0", "%YAML 3.0\n--- a", "!%ZZ a", "--- !ruby/object:Absent {}",
 "\"\\UFFFFFFFF\"", "- a\nb: c", "|9999999999\n a"].each { |text| show { YAML.unsafe_load(text, filename: "bad.yml") } }

# Seeded damage to a good document.
random = Random.new(1)
pieces = ["[", "]", "{", "}", ": ", "- ", "? ", "&", "*", "!", "|", ">", "'", '"', "\\", "%", "#", "\n", "\r", "\t", " ", "---", "é", ","]
300.times do
  text = document.dup
  3.times { text[random.rand(text.size), random.rand(3)] = pieces[random.rand(pieces.size)] }
  show { YAML.parse_stream(text).to_yaml }
end
