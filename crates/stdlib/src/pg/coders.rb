module PG
  # Turns one kind of value into what PostgreSQL takes, or back.
  class Coder
    TIMESTAMP_DB_UTC = TIMESTAMP_APP_UTC = 0
    TIMESTAMP_DB_LOCAL = 1
    TIMESTAMP_APP_LOCAL = 2
    # What becomes of a malformed array. It raises unless the second is set.
    FORMAT_ERROR_TO_RAISE = 4
    FORMAT_ERROR_TO_STRING = 8

    # Makes a subclass of `parent` for each name, whose method `encode` or `decode` runs that body on all but nil.
    private_class_method def self.define_all(namespace, parent, direction, bodies)
      bodies.each do |name, body|
        made = namespace.const_set(name, Class.new(parent))
        made.include(BinaryFormatting) if namespace.name.include?("Binary")
        made.include(direction == :encode ? Encodes : Decodes).define_method(:convert, &body)
        made.__send__(:private, :convert)
      end
    end

    # Text is converted to the encoding, if one is given.
    module Encodes
      def encode(value, encoding = nil)
        return if value.nil?

        wanted = Encoding.find(encoding || Encoding::BINARY)
        return convert(value, wanted).force_encoding(wanted) unless SimpleCoder === self

        convert(value).then { encoding && String === it ? Primitive.pg_text_in(it, wanted) : it }
      end
    end

    module Decodes
      def decode(bytes, _row = nil, _column = nil) = (convert(Primitive.to_str(bytes)) if bytes)
    end
    private_constant :Encodes, :Decodes

    module BinaryFormatting
      def initialize(settings = nil, **named) = super(format: 1, **Primitive.pg_settings(settings, named))
    end

    attr_accessor :name, :oid, :format, :flags

    def initialize(settings = nil, **named)
      raise TypeError, "cannot create PG::Coder itself, only its subclasses" if instance_of?(Coder)

      @oid = @format = @flags = 0
      Primitive.pg_settings(settings, named).each { |key, value| public_send(:"#{key}=", value) }
    end

    def to_h = { oid:, format:, flags:, name: }
    def ==(other) = self.class == other.class && to_h == other.to_h
    def marshal_dump = to_h
    def marshal_load(settings) = initialize(**settings)
    def inspect_short = "#{name || self.class.name}:#{format == 0 ? "T" : "B"}#{"E" if respond_to?(:encode)}#{"D" if respond_to?(:decode)}"
    def inspect = "#{to_s.chop}#{" #{name.inspect}" if name} #{" oid=#{oid}" if oid != 0}#{" format=#{format}" if format != 0}>"
  end

  class SimpleCoder < Coder
  end

  class CompositeCoder < Coder
    attr_reader :elements_type
    attr_writer :needs_quotation

    def needs_quotation? = @needs_quotation != false
    def delimiter = @delimiter || ","
    def to_h = { **super, elements_type:, needs_quotation: needs_quotation?, delimiter: }

    def elements_type=(coder)
      @elements_type = (Primitive.pg_check(coder, Coder) unless coder.nil?)
    end

    def delimiter=(delimiter)
      @delimiter = delimiter.bytesize == 1 ? delimiter : raise(ArgumentError, "delimiter size must be one byte")
    end

    private

    def element_text(value, encoding) = Primitive.pg_encoded_text(elements_type, value, encoding)
    def element_value(text) = elements_type ? elements_type.decode(text, nil, nil) : text
  end

  # Codes a row, each of whose values goes by a type map.
  class RecordCoder < Coder
    def type_map = @type_map || TypeMap::PLAIN
    def to_h = { **super, type_map: }

    def type_map=(map)
      Primitive.check_frozen(self)
      @type_map = TypeMap.check(map)
    end

    private

    # The text of each value, or nil.
    def cell_texts(row, encoding)
      map = TypeMap.check(type_map.fit_to_query(Primitive.pg_check(row, Array)))
      row.each_with_index.map { |value, index| Primitive.pg_encoded_text(map.encoder_for(value, index), value, encoding) unless value.nil? }
    end

    def cell_values(texts)
      count = Primitive.pg_check(type_map.fit_to_copy_get, Integer)
      raise ArgumentError, "number of copy fields (#{texts.size}) exceeds number of mapped columns (#{count})" if count.between?(1, texts.size - 1)

      texts.each_with_index.map { |text, index| (decoder = text && type_map.decoder_for(nil, index)) ? decoder.decode(text, nil, index) : text }
    end
  end

  class CopyCoder < RecordCoder
    attr_writer :delimiter, :null_string

    def delimiter = @delimiter || "\t"
    def null_string = @null_string || "\\N"
    def to_h = { **super, delimiter:, null_string: }
  end

  %w[Simple Composite Record Copy].product(%w[Encoder Decoder]) { |kind, role| const_set(kind + role, Class.new(const_get("#{kind}Coder"))) }
end

class << Primitive
  def pg_check(value, owner) = owner === value ? value : raise(TypeError, "wrong argument type #{Primitive.describe(value)} (expected kind of #{owner})")

  # An encoder that a program has written may also take the encoding.
  def pg_encode(encoder, value, encoding) = encoder.method(:encode).arity == 1 ? encoder.encode(value) : encoder.encode(value, encoding)
  def pg_encoded_text(encoder, value, encoding) = pg_text_in(encoder ? to_str(pg_encode(encoder, value, encoding)) : value.to_s, encoding)

  def pg_settings(settings, named)
    Kernel.warn("PG::Coder.new(hash) is deprecated, so use keywords. Called from #{Kernel.caller(0, 1)[0]}", category: :deprecated) if settings
    settings || named
  end

  # Loads a library only once a value needs it.
  def pg_library(feature, name)
    Kernel.require(feature) unless Object.const_defined?(name)
    Object.const_get(name)
  end

  # PostgreSQL's calendar is always the Gregorian one, which has days that Ruby's usual one lacks.
  def pg_date(year, month, day)
    date = pg_library("date", :Date)
    date.valid_date?(year, month, day) ? date.new(year, month, day) : date.new(year, month, day, date::GREGORIAN)
  end
end
