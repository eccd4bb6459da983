module PG
  # Chooses the coder for a parameter or a column. What a map has none for goes to its default, and at last stays text.
  class TypeMap
    def self.check(map)
      TypeMap === map ? map : raise(TypeError, "wrong argument type #{Primitive.describe(map)} (expected kind of PG::TypeMap)")
    end

    attr_reader :default_type_map

    def default_type_map=(map)
      @default_type_map = TypeMap.check(map)
    end

    def with_default_type_map(map) = tap { self.default_type_map = map }
    def decoder_for(result, index) = @default_type_map&.decoder_for(result, index)
    def encoder_for(value, index) = @default_type_map&.encoder_for(value, index)

    # `[type, format, bytes]`
    def encode_parameter(value, index)
      encoder = encoder_for(value, index)
      if encoder
        type, format, value = encoder.oid, encoder.format, encoder.encode(value)
      elsif Hash === value
        type, format, value = value.values_at(:type, :format, :value)
      end
      format = Integer(format || 0)
      value = Primitive.to_s(value) unless value.nil?
      value = Primitive.database_text(value) if value && format == 0
      raise ArgumentError, "string contains null byte" if format == 0 && value&.include?("\0")

      [Integer(type || 0), format, value]
    end
  end

  class TypeMapAllStrings < TypeMap
  end

  class TypeMapByColumn < TypeMap
    attr_reader :coders

    def initialize(coders) = @coders = Primitive.to_ary(coders).dup
    def oids = @coders.map { it&.oid }
    def encoder_for(value, index) = @coders[index] || super

    def decoder_for(result, index)
      if result && result.nfields != @coders.size
        raise ArgumentError, "number of result fields (#{result.nfields}) does not match number of mapped columns (#{@coders.size})"
      end

      @coders[index] || super
    end
  end

  class TypeMapByOid < TypeMap
    def initialize = @coders = {}
    def coders = @coders.values
    def add_coder(coder) = tap { @coders[[coder.format, coder.oid]] = coder }
    def rm_coder(format, oid) = @coders.delete([format, oid])
    def build_column_map(result) = TypeMapByColumn.new(Array.new(result.nfields) { decoder_for(result, it) })
    def decoder_for(result, index) = @coders[[result.fformat(index), result.ftype(index)]] || super
  end

  # A class maps to a coder, or to a callable or the name of a method that gives one for the value.
  class TypeMapByClass < TypeMap
    def initialize = @coders = {}
    def coders = @coders.dup
    def [](owner) = @coders[owner]

    def []=(owner, coder)
      coder ? @coders[owner] = coder : @coders.delete(owner)
    end

    def encoder_for(value, index)
      coder = @coders[value.class] || @coders[value.class.ancestors.find { @coders.key?(it) }]
      coder = Symbol === coder ? __send__(coder, value) : coder.call(value) unless coder.nil? || Coder === coder
      coder || super
    end
  end

  # Decodes the built-in types, whose ids are the same on every server.
  class BasicTypeMapForResults < TypeMapByOid
    # The ids of each type, with those of their arrays.
    TYPES = {
      Boolean: { 16 => 1000 }, Bytea: { 17 => 1001 }, Integer: { 20 => 1016, 21 => 1005, 23 => 1007, 26 => 1028 },
      Float: { 700 => 1021, 701 => 1022 }, Numeric: { 1700 => 1231 }, JSON: { 114 => 199, 3802 => 3807 }, Date: { 1082 => 1182 },
      TimestampLocal: { 1114 => 1115 }, TimestampWithTimeZone: { 1184 => 1185 }, Inet: { 869 => 1041, 650 => 651 },
      String: { 18 => 1002, 19 => 1003, 25 => 1009, 142 => 143, 1042 => 1014, 1043 => 1015, 2950 => 2951 }
    }.freeze
    private_constant :TYPES

    def initialize(_connection)
      super()
      TYPES.each do |name, oids|
        oids.each do |oid, array_oid|
          decoder = TextDecoder.const_get(name).new(oid:)
          add_coder(decoder).add_coder(TextDecoder::Array.new(oid: array_oid, elements_type: decoder))
        end
      end
    end
  end

  class BasicTypeMapForQueries < TypeMapByClass
    # Marks a String as bytes, for a `bytea`.
    class BinaryData < String
    end

    ARRAY_TYPES = { TrueClass => 1000, FalseClass => 1000, Integer => 1016, String => 1009, Float => 1022, Time => 1185 }.freeze
    private_constant :ARRAY_TYPES

    def initialize(_connection)
      super()
      self[TrueClass] = self[FalseClass] = TextEncoder::Boolean.new(oid: 16)
      self[Integer] = TextEncoder::Integer.new
      self[Float] = TextEncoder::Float.new(oid: 701)
      self[Numeric] = TextEncoder::Numeric.new(oid: 1700)
      self[Time] = TextEncoder::TimestampWithTimeZone.new(oid: 1184)
      self[Hash] = TextEncoder::JSON.new
      self[BinaryData] = TextEncoder::Bytea.new(oid: 17)
      self[Array] = :array_encoder
    end

    private

    def array_encoder(array)
      sample = array.flatten.compact.first
      TextEncoder::Array.new(oid: ARRAY_TYPES.fetch(sample.class, 0), elements_type: encoder_for(sample, 0))
    end
  end
end
