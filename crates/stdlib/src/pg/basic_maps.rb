module PG
  # Coders by the names of types. The server tells which ids those names have.
  class BasicTypeRegistry
    # For each format: the types that share a pair of coders, the encoder, and the decoder if its name differs.
    texts = %w[text varchar char bpchar xml name]
    DEFAULTS = [
      [[%w[int2 int4 int8 oid], :Integer], [%w[numeric], :Numeric], [[*texts, "uuid"], :String], [%w[bytea], :Bytea], [%w[bool], :Boolean],
       [%w[float4 float8], :Float], [%w[timestamp], :TimestampWithoutTimeZone], [%w[timestamptz], :TimestampWithTimeZone],
       [%w[date], :Date], [%w[json jsonb], :JSON], [%w[inet cidr], :Inet], [%w[record], :Record]],
      [[%w[int2], :Int2, :Integer], [%w[int4 oid], :Int4, :Integer], [%w[int8], :Int8, :Integer], [texts, :String], [%w[bytea], :Bytea],
       [%w[bool], :Boolean], [%w[float4], :Float4, :Float], [%w[float8], :Float8, :Float], [%w[timestamp], :TimestampUtc],
       [%w[timestamptz], :TimestampUtc, :TimestampUtcToLocal], [%w[date], :Date]]
    ].freeze
    private_constant :DEFAULTS

    # The coders of one format and direction, with their ids on one server.
    class CoderMap
      attr_reader :coders, :coders_by_name, :coders_by_oid

      def initialize(types, templates, format, array_class)
        made = types.filter_map { |oid, name| templates[name]&.dup&.tap { it.oid, it.name, it.format = oid, name, format } }
        simple = made.to_h { [it.oid, it] }
        arrays = types.filter_map do |oid, name, element|
          array_class.new(oid:, name:, elements_type: simple[element]) if array_class && simple.key?(element)
        end
        @coders = (made + arrays).freeze
        @coders_by_name, @coders_by_oid = %i[name oid].map { |key| @coders.to_h { [it.public_send(key), it] }.freeze }
      end

      def coder_by_name(name) = @coders_by_name[name]
      def coder_by_oid(oid) = @coders_by_oid[oid]
    end

    # All four of those. Several maps can be made from one, with no further query.
    class CoderMapsBundle
      TYPES = "SELECT oid, typname, CASE typinput WHEN 'pg_catalog.array_in'::pg_catalog.regproc THEN typelem END FROM pg_catalog.pg_type".freeze
      private_constant :TYPES

      def self.for(source, registry)
        return new(source, registry:) unless CoderMapsBundle === source

        registry ? raise(ArgumentError, "registry argument must be given to CoderMapsBundle") : source
      end

      attr_reader :typenames_by_oid

      def initialize(connection, registry: nil)
        registry ||= BasicTypeRegistry.new.register_default_types
        types = connection.exec(TYPES).map_types!(TypeMapAllStrings.new).values.map { |oid, name, element| [oid.to_i, name, element&.to_i] }
        @typenames_by_oid = types.to_h { it.first(2) }.freeze
        @maps = { encoder: TextEncoder::Array, decoder: TextDecoder::Array }.to_h do |direction, array_class|
          [direction, [0, 1].map { CoderMap.new(types, registry.coders_for(it, direction) || {}, it, (array_class if it == 0)) }]
        end
      end

      def each_format(direction) = @maps.fetch(direction)
      def map_for(format, direction) = each_format(direction).fetch(format)
    end

    def initialize = @coders = [0, 1].product(%i[encoder decoder]).to_h { [it, nil] }
    def coders_for(format, direction) = @coders.fetch([format, direction]) { raise ArgumentError, "Invalid format or direction" }

    def register_coder(coder)
      name = coder.name or raise ArgumentError, "name of #{coder.inspect} must be defined"
      table(coder.format, :encoder)[name] = coder if coder.respond_to?(:encode)
      table(coder.format, :decoder)[name] = coder if coder.respond_to?(:decode)
      self
    end

    def register_type(format, name, encoder_class, decoder_class)
      tap { [encoder_class, decoder_class].compact.each { register_coder(it.new(name:, format:)) } }
    end

    def alias_type(format, name, known_name)
      tap { %i[encoder decoder].each { |direction| table(format, direction).tap { it[name] = it[known_name] }.compact! } }
    end

    def register_default_types
      DEFAULTS.zip([[TextEncoder, TextDecoder], [BinaryEncoder, BinaryDecoder]]).each_with_index do |(kinds, (encoders, decoders)), format|
        kinds.each do |names, encoder, decoder|
          names.each { register_type(format, it, encoders.const_get(encoder, false), decoders.const_get(decoder || encoder, false)) }
        end
      end
      self
    end
    alias define_default_types register_default_types

    private

    def table(format, direction)
      %i[encoder decoder].each { @coders[[format, it]] = {} unless coders_for(format, it) }
      coders_for(format, direction)
    end
  end

  # Leaves a column as text, and says so once for each type.
  class WarningTypeMap < TypeMapAllStrings
    def initialize(names) = (@names, @warned = names, {})

    def decoder_for(result, index)
      format, oid = kind = [result.fformat(index), result.ftype(index)]
      return if @warned[kind] || result.ntuples == 0

      @warned[kind] = true unless @warned.frozen?
      warn %(Warning: no type cast defined for type "#{@names[oid]}" format #{format} with oid #{oid}. Cast it to TEXT to keep it a String.)
    end
  end
  private_constant :WarningTypeMap

  { BasicTypeMapForResults: :decoder, BasicTypeMapBasedOnResult: :encoder }.each do |name, direction|
    const_set(name, Class.new(TypeMapByOid)).define_method(:initialize) do |source, registry: nil|
      super()
      maps = BasicTypeRegistry::CoderMapsBundle.for(source, registry)
      maps.each_format(direction).flat_map(&:coders).each { add_coder(it) }
      self.default_type_map = WarningTypeMap.new(maps.typenames_by_oid) if direction == :decoder
    end
  end

  # A single value goes with no type, so the server reads it as the column's, and converts nothing.
  class BasicTypeMapForQueries < TypeMapByClass
    # Marks a String as bytes, for a `bytea`.
    class BinaryData < String
    end

    class UndefinedEncoder < RuntimeError
    end

    TYPES = { Integer => "int8", Float => "float8", Time => "timestamptz", Hash => "json", "IPAddr" => "inet", "BigDecimal" => "numeric" }.freeze
    private_constant :TYPES

    attr_reader :encode_array_as

    def initialize(source, registry: nil, if_undefined: nil)
      super()
      @maps = BasicTypeRegistry::CoderMapsBundle.for(source, registry)
      @if_undefined = if_undefined
      self[TrueClass] = self[FalseClass] = encoder("bool", 1)
      TYPES.each do |owner, name|
        self[String === owner ? Primitive.pg_library(owner.downcase, owner) : owner] = encoder(name, 0)&.dup&.tap { it.oid = 0 }
      end
      self[BinaryData] = encoder("bytea", 1)&.dup&.tap { it.oid = 0 }
      self.encode_array_as = :array
    end

    def encode_array_as=(kind)
      self[Array] = case kind
                    when :array then :array_encoder
                    when :json then TextEncoder::JSON.new
                    when :record then TextEncoder::Record.new(type_map: self)
                    when /\A_/ then encoder(kind, 0)
                    else raise ArgumentError, "invalid pg_type #{kind.inspect}"
                    end
      @encode_array_as = kind
    end

    private

    def encoder(name, format)
      found = @maps.map_for(format, :encoder).coder_by_name(name)
      return found if found
      raise UndefinedEncoder, "no encoder defined for type #{name.inspect} format #{format}" unless @if_undefined

      @if_undefined.call(name, format).then { nil }
    end

    def array_encoder(array)
      sample = array.flatten.compact.first
      name = sample.class.ancestors.lazy.filter_map { TYPES[it] || TYPES[it.name] }.first
      name = "bool" if [true, false].include?(sample)
      name = "bytea" if BinaryData === sample
      @maps.map_for(0, :encoder).coder_by_name("_#{name || "text"}")
    end
  end
end
