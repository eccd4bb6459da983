module Prism
  # One run of the parser, from which each kind of result is made.
  class Parse
    def initialize(text, options, wants_tokens: false)
      raise TypeError, "wrong argument type #{text.class} (expected String)" unless String === text

      encoding, offsets, @comments, @magic_comments, @data, @errors, @warnings, @tokens, @serialized, @tree_start =
        Primitive.prism_parse(text, wants_tokens, *Primitive.prism_options(**options))
      @freezes = options[:freeze]
      @encoding = Encoding.find(encoding)
      @source = Source.for(String.new(text, encoding: @encoding), Primitive.to_long(options[:line] || 1), offsets)
      @source.deep_freeze if @freezes
    end

    def success? = @errors.empty?
    def result(kind, value) = finished(kind.new(finished(value), comments, magic_comments, @data && location(@data), errors, warnings, @source))
    def comments = list(@comments) { |kind, place| (kind == 0 ? InlineComment : EmbDocComment).new(location(place)) }

    def tree
      root = Primitive.prism_tree(@serialized, @tree_start, @source, String.new(encoding: @encoding), Primitive.prism_schema)
      freeze_tree(root) if @freezes
      root
    end

    def tokens
      list(Primitive.prism_older_tokens(@tokens)) do |kind, place, state|
        text = @source.source.byteslice(place >> 32, place & 0xffff_ffff) || +""
        [finished(Token.new(@source, kind, finished(text.force_encoding(@encoding)), @freezes ? location(place) : place)), state]
      end
    end

    private

    def finished(object) = @freezes ? object.freeze : object
    def list(entries) = finished(entries.map { |entry| finished(yield(*entry)) })
    def location(packed) = finished(Location.new(@source, packed >> 32, packed & 0xffff_ffff))
    def magic_comments = list(@magic_comments.select { |key, _| key.anybits?(0xffff_ffff) }) { |key, value| MagicComment.new(location(key), location(value)) }
    def errors = diagnostics(@errors, ParseError, %i[syntax argument load])
    def warnings = diagnostics(@warnings, ParseWarning, %i[default verbose])

    def diagnostics(entries, kind, levels)
      list(entries) { |type, message, place, level| kind.new(type, message.force_encoding(@encoding).freeze, location(place), levels[level]) }
    end

    # A node makes its locations when they are first read, which it cannot do once it is frozen.
    def freeze_tree(root)
      nodes = [root]
      nodes.each do |node|
        nodes.concat(node.compact_child_nodes)
        node.location.freeze
        Primitive.prism_fields(node).each { |field| node.public_send(field.name).then { |value| value.freeze unless Node === value } }
        node.freeze
      end
    end
  end
  private_constant :Parse
end
