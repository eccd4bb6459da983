module Mysql2
  # The columns of a result, and how they are read. Results with the same columns share one.
  class Layout
    # What each of the protocol's column types becomes. The others are text or bytes.
    KINDS = {
      0 => :decimal, 1 => :integer, 2 => :integer, 3 => :integer, 4 => :float, 5 => :float, 7 => :datetime, 8 => :integer,
      9 => :integer, 10 => :date, 11 => :time, 12 => :datetime, 13 => :integer, 14 => :date, 16 => :bit, 246 => :decimal
    }.freeze
    TINY = 1
    JSON = 245
    BINARY_CHARACTER_SET = 63
    # The options that decide what a row becomes.
    CHOICES = %i[as symbolize_keys cast cast_booleans database_timezone application_timezone].freeze

    Reader = Struct.new(:decoder, :keys, :choices, :internal_encoding) do
      def read(row) = keys ? Primitive.database_hash(keys, decoder.values(row)) : decoder.values(row)
      def follows?(options) = internal_encoding == Encoding.default_internal && CHOICES.all? { choices[it] == options[it] }
    end

    # A column is `[name, type, flags, character_set, length, decimals]`.
    def initialize(columns, charset)
      @columns = columns
      @charset = charset
    end

    def names(options) = @columns.map { |name,| @charset.text(name).then { options[:symbolize_keys] ? it.to_sym : -it } }
    def reader(options) = @reader&.follows?(options) ? @reader : @reader = new_reader(options.slice(*CHOICES))

    def types
      @columns.map do |_, type, flags, character_set, length, decimals|
        @charset.text(FieldTypes.describe(type, flags, length, decimals, (@charset.width unless character_set == BINARY_CHARACTER_SET)))
      end
    end

    private

    def new_reader(options)
      readings = @columns.map do |name, type, _, character_set, length, decimals|
        kind = kind(type, character_set, length, decimals, options)
        next [kind] if %i[bytes integer float].include?(kind) || (kind == :text && @charset.plain?)

        [:text, Cast.new(name, kind, @charset, options)]
      end
      Reader.new(Rutile::RowDecoder.new(readings), (names(options) unless options[:as] == :array), options, Encoding.default_internal)
    end

    def kind(type, character_set, length, decimals, options)
      kind = KINDS[type]
      return character_set == BINARY_CHARACTER_SET && type != JSON ? :bytes : :text unless kind
      return kind == :bit ? :bytes : :text unless options[:cast]
      return kind == :bit ? :bit_flag : :flag if options[:cast_booleans] && length == 1 && (type == TINY || kind == :bit)

      kind == :bit ? :bytes : kind == :decimal && decimals == 0 ? :whole_decimal : kind
    end
  end
  private_constant :Layout
end
