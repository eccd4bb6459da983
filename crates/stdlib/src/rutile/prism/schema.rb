# The parser is Prism 2.1, and the Ruby half is Prism 1.8, as in Ruby 4.0. This tells how the one's nodes and tokens
# become the other's.
class << Primitive
  # For each of the parser's kinds of node, which it numbers by name: a class, a letter for each field, and the variable
  # that each goes in, or nil.
  def prism_schema
    @prism_schema ||= begin
      classes = (Prism.constants.grep(/.Node\z/) - [:MissingNode]).to_h { |name| [name, prism_layout(Prism.const_get(name))] }
      classes[:ErrorRecoveryNode] = [Prism::MissingNode, "x", [nil]]
      classes[:NoBlockParameterNode] = [Prism::MissingNode, "ll", [nil, nil]]
      classes[:ForwardingSuperNode] = [Prism::ForwardingSuperNode, "ln", [nil, :@block]]
      classes[:SymbolNode][1] = "olos"
      classes.sort.map(&:last)
    end
  end

  def prism_fields(node) = Prism::Reflection.fields_for(node).grep_v(Prism::Reflection::FlagsField)

  def prism_layout(node_class)
    fields = prism_fields(node_class.allocate)
    [node_class, fields.map { |field| prism_letter(field) }.join, fields.map { |field| :"@#{field.name}" }]
  end

  # A capital is a list. `x` is a node that takes its parent's place, `b` a byte, `u` a small number, `i` any Integer.
  def prism_letter(field)
    case field
    when Prism::Reflection::NodeField, Prism::Reflection::OptionalNodeField then "n"
    when Prism::Reflection::NodeListField then "N"
    when Prism::Reflection::ConstantField, Prism::Reflection::OptionalConstantField then "c"
    when Prism::Reflection::ConstantListField then "C"
    when Prism::Reflection::StringField then "s"
    when Prism::Reflection::LocationField then "l"
    when Prism::Reflection::OptionalLocationField then "o"
    when Prism::Reflection::FloatField then "d"
    else { maximum: "b", depth: "u", number: "u" }.fetch(field.name, "i")
    end
  end

  # The kinds of token that 2.1 has split off. Nil is for one that 1.8 does not report.
  def prism_older_kinds
    @prism_older_kinds ||= {
      BRACE_LEFT_ARGUMENT: :BRACE_LEFT, BRACE_LEFT_HASH: :BRACE_LEFT, KEYWORD_DO_BLOCK: :KEYWORD_DO, KEYWORD_DO_LAMBDA: :KEYWORD_DO,
      NEWLINE_TERMINATOR: :NEWLINE, PARENTHESIS_LEFT_GROUPING: :PARENTHESIS_LEFT, WORDS_SEP_IMPLICIT: nil, XSTRING_BEGIN: :BACKTICK
    }
  end

  # Takes triples of a kind, a packed location and a state. In 1.8 a comment holds the newline that ends it.
  def prism_older_tokens(tokens)
    tokens.each_with_object([]) do |(kind, place, state), older|
      next unless (kind = prism_older_kinds.fetch(kind, kind))

      last_kind, last_place = older.last
      is_adjacent = last_place && place >> 32 == (last_place >> 32) + (last_place & 0xffff_ffff)
      kind = :PARENTHESIS_LEFT_PARENTHESES if kind == :PARENTHESIS_LEFT && last_kind == :LABEL && !is_adjacent
      ends_comment = last_kind == :COMMENT && (kind == :NEWLINE || kind == :IGNORED_NEWLINE) && !older.last.frozen?
      if ends_comment && is_adjacent
        older[-1] = [:COMMENT, last_place + (place & 0xffff_ffff), older.last[2]].freeze
      else
        older << [kind, place, state]
      end
    end
  end
end
