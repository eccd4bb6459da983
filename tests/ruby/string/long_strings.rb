require_relative "../check"
require "strscan"

LETTERS = %w[a b é 日 😀].freeze

check "positions in a long String follow its changes" do
  random = Random.new(3)
  model = Array.new(3000) { LETTERS.sample(random:) }
  text = model.join
  400.times do
    at = random.rand(model.size - 300)
    letter = LETTERS.sample(random:)
    case random.rand(6)
    when 0 then [text, model].each { it << letter }
    when 1 then [text, model].each { it[at] = letter }
    when 2 then [text, model].each { it.slice!(0, 3) }
    when 3 then [text, model].each { it.slice!(-2, 2) }
    when 4 then [text, model].each { it.insert(at, letter) }
    else assert_equal model[at..].join, text[at..]
    end
    assert_equal [model.size, model[at], model[-at - 1], model[at, 200].join], [text.size, text[at], text[-at - 1], text[at, 200]]
    assert_equal at + model[at..].index(letter), text.index(letter, at)
    assert_equal [nil, ""], [text[model.size], text[model.size, 1]]
  end
end

check "a part of a long String has its own positions" do
  part = ("é" * 9000).byteslice(2000, 10_000)
  assert_equal [5000, "é", nil, nil], [part.size, part[4999], part[5000], part[7000]]
  assert "é#{'a' * 9000}"[1..].ascii_only?
  assert !("é" * 9000).tap(&:valid_encoding?).byteslice(1..).valid_encoding?
end

check "offsets of matches and scanners" do
  text = "é日 12 " * 2000
  offsets = text.to_enum(:scan, /\d+/).map { [*$~.offset(0), $`.size, $'.size] }
  assert_equal Array.new(2000) { [(it * 6) + 3, (it * 6) + 5, (it * 6) + 3, text.size - (it * 6) - 5] }, offsets
  scanner = StringScanner.new(text)
  assert_equal Array.new(2000) { (it * 6) + 5 }, Array.new(2000) { scanner.skip_until(/12/) && scanner.charpos }
end

check "Strings that share bytes grow apart" do
  text = ("a" * 5000) << "b"
  copies = Array.new(50) { |index| text.dup.tap { text << index.to_s } }
  text =~ /b/
  text << "!"
  copies.each { it << "x" }
  assert_equal Array.new(50) { "b#{[*0...it].join}x" }, copies.map { it[5000..] }
  assert_equal [*0...50].join, $'
  assert_equal "b#{[*0...50].join}!", text[5000..]
end
