module PG
  # Chooses the coder for a parameter or a column. What a map has none for goes to its default, and at last stays text.
  class TypeMap
    def self.check(map) = Primitive.pg_check(map, TypeMap)

    def default_type_map = @default_type_map || PLAIN

    def default_type_map=(map)
      Primitive.check_frozen(self)
      @default_type_map = TypeMap.check(map)
      @changes = @changes.to_i + 1
    end

    def with_default_type_map(map) = tap { self.default_type_map = map }

    # The map that is to serve this result, or these parameters.
    def fit_to_result(_result) = unsuitable("result values")
    def fit_to_query(_parameters) = unsuitable("query params")
    # How many cells a row of a COPY must have, or 0 for any number.
    def fit_to_copy_get = unsuitable("get_copy_data results")
    # A number that stays the same for as long as the map gives the same decoders for the same columns, or else nil.
    def edition = nil
    def decoder_for(result, index) = @default_type_map&.decoder_for(result, index)
    def encoder_for(value, index) = @default_type_map&.encoder_for(value, index)

    private

    def unsuitable(purpose) = raise(NotImplementedError, "type map #{self.class} is not suitable to map #{purpose}")

    # This map, or a copy if the block gives another default.
    def with_fitted_default
      fitted = @default_type_map && yield(@default_type_map)
      fitted.equal?(@default_type_map) ? self : dup.with_default_type_map(fitted)
    end
  end

  class TypeMapAllStrings < TypeMap
    def fit_to_result(_result) = self
    def fit_to_query(_parameters) = self
    def fit_to_copy_get = 0
    def edition = (0 unless @default_type_map)
  end

  TypeMap::PLAIN = TypeMapAllStrings.new.freeze

  class TypeMapByColumn < TypeMap
    attr_reader :coders

    def initialize(coders) = @coders = Primitive.pg_check(coders, Array).map { it && Primitive.pg_check(it, Coder) }
    def inspect = "#<#{self.class} #{@coders.map { it&.inspect_short || "nil" }.join(" ")}>"
    def oids = @coders.map { it&.oid }
    def encoder_for(value, index) = @coders[index] || super
    def decoder_for(result, index) = @coders[index] || super
    def fit_to_result(result) = @coders ? fit(result.nfields) { it.fit_to_result(result) } : super
    def fit_to_query(parameters) = @coders ? fit(parameters.size) { it.fit_to_query(parameters) } : super

    def fit_to_copy_get
      return super unless @coders
      return @coders.size if [0, @coders.size].include?(count = default_type_map.fit_to_copy_get)

      raise ArgumentError, "number of copy fields (#{count}) does not match number of mapped columns (#{@coders.size})"
    end

    private

    def fit(count, &)
      return with_fitted_default(&) if count == @coders.size

      raise ArgumentError, "number of result fields (#{count}) does not match number of mapped columns (#{@coders.size})"
    end
  end

  class TypeMapByOid < TypeMap
    # A result with more rows than this gets a TypeMapByColumn. Either way, a column's decoder is looked up once.
    attr_accessor :max_rows_for_online_lookup

    def initialize
      @coders = [{}, {}]
      @max_rows_for_online_lookup = 10
    end

    def initialize_copy(_original) = @coders = @coders.map(&:dup)
    def coders = @coders.flat_map(&:values)
    def edition = (@changes.to_i if TypeMapAllStrings === default_type_map && default_type_map.edition)
    def add_coder(coder) = tap { table(Primitive.pg_check(coder, Coder).format)[coder.oid] = coder }
    def rm_coder(format, oid) = table(format).delete(Primitive.to_int(oid))
    def build_column_map(result) = TypeMapByColumn.new(Array.new(result.nfields) { coder_of(result, it) })
    def decoder_for(result, index) = coder_of(result, index) || super

    def fit_to_result(result)
      fitted = with_fitted_default { it.fit_to_result(result) }
      result.ntuples > @max_rows_for_online_lookup ? build_column_map(result).with_default_type_map(fitted.default_type_map) : fitted
    end

    private

    def coder_of(result, index) = @coders.dig(result.fformat(index), result.ftype(index))

    def table(format)
      @changes = @changes.to_i + 1
      [0, 1].include?(format) ? @coders[format] : raise(ArgumentError, "invalid format code #{format}")
    end
  end

  # A class maps to a coder, or to a callable or the name of a method that gives one for the value.
  class TypeMapByClass < TypeMap
    def initialize = @coders = {}
    def coders = @coders.dup
    def fit_to_query(parameters) = with_fitted_default { it.fit_to_query(parameters) }
    def [](owner) = @coders[owner]

    def []=(owner, coder)
      Primitive.check_frozen(self)
      coder ? @coders[owner] = coder : @coders.delete(owner)
    end

    def encoder_for(value, index)
      coder = entry_for(value)
      coder = Symbol === coder ? __send__(coder, value) : coder.call(value) unless coder.nil? || Coder === coder
      coder ? Primitive.pg_check(coder, Coder) : super
    end

    private

    def entry_for(value) = @coders[value.class] || @coders[value.class.ancestors.find { @coders.key?(it) }]
  end

  # The same, by the names that CRuby's C interface has for the kinds of object.
  class TypeMapByMriType < TypeMapByClass
    KINDS = {
      TrueClass => "T_TRUE", FalseClass => "T_FALSE", Float => "T_FLOAT", Complex => "T_COMPLEX", Rational => "T_RATIONAL",
      Symbol => "T_SYMBOL", String => "T_STRING", Regexp => "T_REGEXP", Array => "T_ARRAY", Hash => "T_HASH", Class => "T_CLASS",
      Module => "T_MODULE", Struct => "T_STRUCT", IO => "T_FILE", Time => "T_DATA", Proc => "T_DATA", Object => "T_OBJECT"
    }.freeze
    NAMES = ["T_FIXNUM", "T_BIGNUM", *KINDS.values].uniq.freeze
    private_constant :KINDS, :NAMES

    def coders = NAMES.to_h { [it, @coders[it]] }
    def [](name) = super(known(name))

    def []=(name, coder)
      super(known(name), coder)
    end

    private

    def known(name) = NAMES.include?(name = Primitive.to_str(name)) ? name : raise(ArgumentError, "unknown mri_type #{name.inspect}")
    def entry_for(value)
      return @coders[value.bit_length < 63 ? "T_FIXNUM" : "T_BIGNUM"] if Integer === value

      @coders[KINDS.find { |owner, _| owner === value }&.last]
    end
  end

  # A subclass overrides the `typecast` methods, which otherwise ask the default map.
  class TypeMapInRuby < TypeMap
    # Stands where a decoder would.
    Cast = Struct.new(:body) do
      def decode(text, row = nil, _column = nil) = body.call(text, row)
    end
    private_constant :Cast

    def fit_to_result(result) = with_fitted_default { it.fit_to_result(result) }
    def fit_to_query(parameters) = with_fitted_default { it.fit_to_query(parameters) }
    def fit_to_copy_get = default_type_map.fit_to_copy_get
    def typecast_query_param(value, index) = default_type_map.encoder_for(value, index)
    def typecast_copy_get(text, index, _format, _encoding) = default_type_map.decoder_for(nil, index)&.decode(text) || text
    def typecast_result_value(result, row, index) = result.__send__(:value_by, default_type_map, row, index)

    def encoder_for(value, index)
      coder = typecast_query_param(value, index)
      coder.nil? || Coder === coder ? coder : raise(TypeError, "wrong return type #{coder.class} (expected nil or kind of PG::Coder)")
    end

    def decoder_for(result, index)
      Cast.new(->(text, row) { result ? typecast_result_value(result, row, index) : typecast_copy_get(text, index, 0, text.encoding) })
    end
  end
end
