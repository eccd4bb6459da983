module PG
  # Chooses the coder for a parameter or a column. What a map has none for goes to its default, and at last stays text.
  class TypeMap
    def self.check(map) = Primitive.pg_check(map, TypeMap)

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
        type, format, value = encoder.oid, encoder.format, (encoder.encode(value) unless value.nil?)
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

    def initialize(coders) = @coders = Primitive.to_ary(coders).map { it && Primitive.pg_check(it, Coder) }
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
    def decoder_for(result, index) = (result && @coders[[result.fformat(index), result.ftype(index)]]) || super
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
end
