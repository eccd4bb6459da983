module Prism
  # Writes a result in the form that `Prism.load` reads, which is older than the parser's own.
  class Dump
    def initialize(result)
      @result = result
      @bytes = ["PRISM", *VERSION.split(".").map(&:to_i), 0].pack("a*C*")
      @constants = {}
      @kinds = Prism.constants.grep(/.Node\z/).sort.each_with_index.to_h { |name, index| [Prism.const_get(name), index + 1] }
    end

    def bytes
      metadata(@result.source)
      head = @bytes
      @bytes = "".b
      node(@result.value)
      tree = @bytes
      @bytes = "".b
      number(@constants.size)
      table_start = head.size + 4 + @bytes.size + tree.size
      head << [table_start].pack("L") << @bytes << tree << constant_table(table_start) << 0
    end

    private

    def metadata(source)
      text(source.encoding.name)
      number(source.start_line.negative? ? (-2 * source.start_line) - 1 : 2 * source.start_line)
      list(source.offsets) { |offset| number(offset) }
      list(@result.comments) { |comment| number(InlineComment === comment ? 0 : 1).then { location(comment.location) } }
      list(@result.magic_comments) { |comment| location(comment.key_loc).then { location(comment.value_loc) } }
      optional_location(@result.data_loc)
      list(@result.errors) { |error| diagnostic(error, %i[syntax argument load]) }
      list(@result.warnings) { |warning| diagnostic(warning, %i[default verbose]) }
    end

    # An error that is newer than the reader goes as the most general one.
    def diagnostic(diagnostic, levels)
      types = Primitive.prism_diagnostic_types
      number(types.index(diagnostic.type) || types.index(:unexpected_token_ignore))
      text(diagnostic.message)
      location(diagnostic.location)
      @bytes << levels.index(diagnostic.level)
    end

    def node(node)
      return @bytes << 0 unless node

      @bytes << @kinds[node.class]
      number(node.node_id)
      location(node.location)
      # The length of a method, which Ruby's reader passes over.
      @bytes << "\0\0\0\0" if DefNode === node
      number(node.__send__(:flags))
      Primitive.prism_fields(node).each { |one| field(Primitive.prism_letter(one), node.public_send(one.name)) }
    end

    def field(letter, value)
      case letter
      when "n" then node(value)
      when "c" then number(value ? (@constants[value] ||= @constants.size + 1) : 0)
      when "N", "C" then list(value) { |item| field(letter.downcase, item) }
      when "s" then (@bytes << 2).then { text(value) }
      when "l" then location(value)
      when "o" then optional_location(value)
      when "b" then @bytes << value
      when "u" then number(value)
      when "d" then @bytes << [value].pack("D")
      else (@bytes << (value.negative? ? 1 : 0)).then { list(value.abs.digits(2**32)) { |digit| number(digit) } }
      end
    end

    def constant_table(start)
      names = @constants.keys.map { |name| name.name.b }
      offset = start + (8 * names.size)
      names.map { |name| [((offset += name.size) - name.size) | (1 << 31), name.size].pack("L2") }.join.b + names.join
    end

    def list(items, &) = number(items.size).then { items.each(&) }
    def text(text) = number(text.bytesize).then { @bytes << text.b }
    def location(location) = number(location.start_offset).then { number(location.length) }
    def optional_location(place) = place ? (@bytes << 1).then { location(place) } : @bytes << 0

    def number(number)
      *low, high = number.digits(128)
      low.each { |digit| @bytes << (digit | 128) }
      @bytes << high
    end
  end
  private_constant :Dump
end

class << Primitive
  # Their order is private to the reader.
  def prism_diagnostic_types = %w[Serialize Loader DIAGNOSTIC_TYPES].inject(Prism) { |owner, name| owner.module_eval(name) }
end
