require "prism"
require "ripper"
require_relative "../support"

SOURCE = <<~'RUBY'.freeze
  # frozen_string_literal: true
  def café(a, b = 2**70, *c, d: (1.5r), &e) = super
  puts <<~A, %w[x y] # note
    text #{$1}
  A
RUBY

check "Prism gives each kind of field" do
  definition, call = Prism.parse(SOURCE).value.statements.body
  assert_equal [:café, %i[a b c d e], "def", :forwarding_super_node], [definition.name, definition.locals, definition.def_keyword, definition.body.body[0].type]
  assert_equal [3, 2], definition.parameters.keywords[0].value.body.body[0].then { [it.numerator, it.denominator] }
  assert_equal [%w[x y], 3], [call.arguments.arguments[1].elements.map(&:unescaped), call.location.start_line]
  assert_equal [-(2**70), 0.25], Prism.parse("[-#{2**70}, 0.25]").value.statements.body[0].elements.map(&:value)
end

check "comments, errors, warnings and options" do
  assert_equal ["# frozen_string_literal: true", "# note"], Prism.parse_comments(SOURCE).map(&:slice)
  assert_equal [[:def_term, 7]], Prism.parse("def a", line: 7).errors.last(1).map { [it.type, it.location.start_line] }
  assert_equal [:unused_local_variable], Prism.parse("a = 1").warnings.map(&:type)
  assert_equal :local_variable_read_node, Prism.parse("a", scopes: [[:a]]).value.statements.body[0].type
  assert_equal Encoding::EUC_JP, Prism.parse("# coding: euc-jp\n'a'").value.statements.body[0].unescaped.encoding
  assert_raises(ArgumentError, "invalid version: 2.7") { Prism.parse("", version: "2.7") }
  assert_raises(ArgumentError, "unknown keyword: absent") { Prism.parse("", absent: 1) }
  assert Prism.parse_failure?("[" * 100_000)
  assert Prism::StringQuery.new("café").local? && !Prism::StringQuery.new("café").constant?
end

check "a dump loads, and a frozen tree can be read" do
  ["#{SOURCE}unused = 1", "def a; 1 +"].each do |source|
    tree = Prism.parse(source).value.inspect
    assert_equal tree, Prism.load(source, Prism.dump(source)).value.inspect
    assert_equal tree, Prism.parse(source, freeze: true).value.tap { assert it.frozen? }.inspect
  end
end

check "tokens are those of Prism 1.8" do
  assert_equal %i[IDENTIFIER BRACE_LEFT BRACE_RIGHT COMMENT IDENTIFIER LABEL PARENTHESIS_LEFT_PARENTHESES BACKTICK STRING_END PARENTHESIS_RIGHT EOF],
               Prism.lex("a {} # b\nc d: (``)").value.map { it.first.type }
end

check "Ripper's tokens make up the text, and its tree has their places" do
  assert_equal SOURCE.chars.sort, Ripper.tokenize(SOURCE).join.chars.sort
  assert_equal [[[1, 0], :on_ident, "a", "CMDARG"], [[1, 1], :on_sp, " ", "CMDARG"], [[1, 2], :on_int, "1", "END"]], Ripper.lex("a 1").map { [*it[0, 3], it[3].to_s] }
  assert_equal [:program, [[:binary, [:@int, "1", [1, 0]], :+, [:vcall, [:@ident, "a", [1, 4]]]]]], Ripper.sexp("1 + a")
  assert_equal nil, Ripper.sexp("1 +")
  assert_equal ["syntax error, unexpected end-of-input"], Ripper::Lexer.new("def a").scan.filter_map(&:message)
end

check "a subclass of Ripper hears each token once" do
  names = []
  Class.new(Ripper) { define_method(:on_ident) { |name| names << name } }.parse("a(b) { c }")
  assert_equal %w[a b c], names
end

check "RubyVM finds the node of a location in evaluated code" do
  source = "1.succ + nil.upcase"
  location = assert_raises(NoMethodError) { eval(source) }.backtrace_locations.first
  id = RubyVM::AbstractSyntaxTree.node_id_for_backtrace_location(location)
  assert_equal "nil.upcase", Prism.parse(source).value.breadth_first_search { it.node_id == id }.slice
  write("block.rb", "$block = -> { 1 }")
  load "#{ROOT}/block.rb"
  assert_equal [1, 12, 1, 17], RubyVM::InstructionSequence.of($block).to_a[4][:code_location]
end
