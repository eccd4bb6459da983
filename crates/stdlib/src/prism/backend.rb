# The half of Prism that CRuby has in C. The other half is the standard library's.
raise LoadError, "Prism needs the standard library of Ruby 4.0. Run `rutile --setup`" unless Prism::CallNode.method_defined?(:equal_loc)

require "rutile/prism/options"
require "rutile/prism/parse"
require "rutile/prism/schema"

module Prism
  VERSION = "1.8.1".freeze

  class << self
    def parse(source, **options) = Parse.new(source, options).then { |parse| parse.result(ParseResult, parse.tree) }
    def lex(source, **options) = Parse.new(source, options, wants_tokens: true).then { |parse| parse.result(LexResult, parse.tokens) }
    def parse_comments(source, **options) = Parse.new(source, options).comments
    def parse_success?(source, **options) = Parse.new(source, options).success?
    def parse_failure?(source, **) = !parse_success?(source, **)
    def profile(source, **options) = Parse.new(source, options).then { nil }

    def parse_lex(source, **options)
      parse = Parse.new(source, options, wants_tokens: true)
      parse.result(ParseLexResult, [parse.tree, parse.tokens])
    end

    def dump(source, **)
      require "rutile/prism/dump"
      Dump.new(parse(source, **)).bytes
    end

    # What follows `__END__` is left unread.
    def parse_stream(stream, **)
      source = +""
      while (line = stream.gets)
        source = source.empty? ? line.dup : source << line
        break if line.chomp == "__END__" && parse_success?(source, **)
      end
      parse(source, **)
    end

    { parse_file: :parse, lex_file: :lex, parse_lex_file: :parse_lex, parse_file_comments: :parse_comments, dump_file: :dump,
      parse_file_success?: :parse_success?, parse_file_failure?: :parse_failure?, profile_file: :profile }.each do |name, of_text|
      define_method(name) { |path, **options| public_send(of_text, File.binread(path), **options, filepath: path) }
    end
  end

  class StringQuery
    %i[local? constant? method_name?].each_with_index do |name, kind|
      define_singleton_method(name) do |text|
        answer = Primitive.prism_query(kind, text = Primitive.to_str(text), text.encoding.name)
        answer.nil? ? raise(ArgumentError, "Invalid or non ascii-compatible encoding") : answer
      end
    end
  end
end
