# The half of Ripper that CRuby has in C. Every token is reported first, and then Prism's translation walks the tree.
require "prism"
require "rutile/prism/ripper_tokens"

class Ripper
  translation = Prism::Translation::Ripper

  Version = "0.1.0".freeze
  PARSER_EVENT_TABLE = translation::PARSER_EVENT_TABLE.dup
  SCANNER_EVENT_TABLE = translation::SCANNER_EVENT_TABLE.except(:ignored_sp)
  translation.constants.grep(/\AEXPR_/).each { |name| const_set(name, translation.const_get(name)) }

  # Hands each event of the tree to a Ripper.
  class Walker < translation
    def initialize(ripper, parsed, token_values)
      super(parsed.source.source, ripper.filename)
      @ripper = ripper
      @parsed = parsed
      @token_values = token_values
    end

    private

    def result = @parsed
    def forward(event, *arguments) = @ripper.__send__(:dispatch_event, lineno, column, event, *arguments)

    [*PARSER_EVENT_TABLE.keys.map { |name| :"on_#{name}" }, :warn, :warning].each do |event|
      define_method(event) { |*arguments| forward(event, *arguments) }
    end

    SCANNER_EVENT_TABLE.each_key do |name|
      event = :"on_#{name}"
      is_outside_tree = %i[comment embdoc embdoc_beg embdoc_end __end__].include?(name)
      define_method(event) { |text| @token_values.fetch([lineno, column, event, text]) { forward(event, text) } unless is_outside_tree }
    end
  end
  private_constant :Walker

  class << self
    def lex_state_name(state) = state == 0 ? +"NONE" : Prism::Translation::Ripper.lex_state_name(state)

    # Takes up to `width` columns of indentation off the text, and gives the number of characters.
    def dedent_string(text, width)
      column = 0
      count = text.each_byte.take_while do |byte|
        column < width && [9, 32].include?(byte) && (column = byte == 9 ? ((column / 8) + 1) * 8 : column + 1) <= width
      end.size
      text.bytesplice(0, count, "")
      count
    end
  end

  attr_reader :filename, :lineno, :column, :state, :token
  attr_accessor :yydebug, :debug_output

  def initialize(source, filename = nil, lineno = nil)
    @source = source.respond_to?(:gets) ? source : String.try_convert(source)
    raise TypeError, "wrong argument; expected String or IO, but got #{source.class}" unless @source

    @filename = filename ? Primitive.to_str(filename).dup : +"(ripper)"
    @first_line = Primitive.to_long(lineno || 1)
    @yydebug = false
  end

  def error? = @parsed ? @parsed.failure? : false
  def end_seen? = !@parsed&.data_loc.nil?
  def encoding = @parsed ? @parsed.encoding : Encoding::US_ASCII

  def parse
    return if @parsed

    source = String === @source ? @source : Enumerator.produce { @source.gets }.take_while(&:itself).join
    @parsed = Prism.parse(source, line: @first_line, partial_script: true)
    refusal = @parsed.errors.find { |error| error.level == :argument }
    raise ArgumentError, refusal.message if refusal

    values = dispatch_tokens(@parsed.source.source)
    return report_first_error if error?

    # The lexer has no use for the tree.
    Walker.new(self, @parsed, values).parse unless Ripper.const_defined?(:Lexer, false) && instance_of?(Lexer)
  ensure
    @lineno = @column = @state = @token = nil
  end

  private

  def dedent_string(text, width) = Ripper.dedent_string(text, width)

  def dispatch_event(line, column, event, *arguments)
    @lineno = line
    @column = column
    __send__(event, *arguments)
  end

  def dispatch_tokens(source)
    Primitive.ripper_tokens(source, @first_line, respond_to?(:on_ignored_sp, true)).to_h do |line, column, event, text, state|
      @state = state
      @token = text
      [[line, column, event, text.dup], dispatch_event(line, column, event, text)]
    end
  end

  # Those after the first are often its echoes. Callers know unfinished code by Ripper's own words for it.
  def report_first_error
    error = @parsed.errors.first
    last = @parsed.source.source.b.rstrip.size
    is_early_end = error.message.include?("end-of-input") || (error.location.start_offset >= last && !error.message.include?("end of file"))
    @token = is_early_end ? +"" : error.location.slice
    message = is_early_end ? "syntax error, unexpected end-of-input" : error.message
    dispatch_event(error.location.start_line, error.location.start_column, :on_parse_error, message)
    nil
  end
end
