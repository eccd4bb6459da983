module JSON
  module Ext
    class Parser
      # The options, in the variables that the native parser reads.
      class Config
        def initialize(options)
          @max_nesting = options.fetch(:max_nesting, 100) || 0
          unless Integer === @max_nesting
            raise TypeError, "wrong argument type #{Primitive.describe(@max_nesting)} (expected Integer)"
          end

          @allow_nan = options[:allow_nan]
          @allow_trailing_comma = options[:allow_trailing_comma]
          @allow_control_characters = options[:allow_control_characters]
          @allow_duplicate_key = options[:allow_duplicate_key]
          @symbolize_names = options[:symbolize_names]
          @freeze = options[:freeze]
          @make_decimal = options[:decimal_class] && Primitive.json_decimal_maker(options[:decimal_class])
          @on_load = Primitive.json_load_hook(options)
        end

        def parse(source) = Primitive.json_parse(Primitive.json_source(source), self)
      end

      def self.parse(source, options) = Primitive.json_reading(options).parse(source)

      def initialize(source, options = nil)
        @source = Primitive.json_source(source)
        @config = Primitive.json_reading(options)
      end

      def source = @source.dup
      def parse = @config.parse(@source)
    end
  end
end

class << Primitive
  def json_reading(options)
    return @json_default_reading ||= JSON::Ext::Parser::Config.new({}) if options.nil?

    JSON::Ext::Parser::Config.new(Primitive.to_hash(options))
  end

  def json_source(source)
    source = Primitive.to_str(source)
    source.encoding == Encoding::UTF_8 || source.encoding == Encoding::BINARY ? source : source.encode(Encoding::UTF_8)
  end

  def json_decimal_maker(decimal_class)
    return if decimal_class == Float

    maker = %i[try_convert new].find { |name| decimal_class.respond_to?(name) }
    return decimal_class.method(maker) if maker

    # Such a class is made by a function of the same name, as with `BigDecimal("1.5")`.
    outer, _, name = decimal_class.name.rpartition("::")
    (outer.empty? ? Kernel : Object.const_get(outer)).method(name)
  end

  # One callable for all the options that replace a value once it is read, or nil if there are none.
  def json_load_hook(options)
    object_class, array_class, on_load = options.values_at(:object_class, :array_class, :on_load)
    # `JSON.load` passes nil, which creates additions unless names are symbolized.
    additions = options.fetch(:create_additions, false)
    additions = !options[:symbolize_names] if additions.nil?
    if additions && options[:symbolize_names]
      raise ArgumentError, "options :symbolize_names and :create_additions cannot be  used in conjunction"
    end
    return on_load || nil unless object_class || array_class || additions

    lambda do |read|
      value = read
      value = read.each_with_object(object_class.new) { |(key, item), to| to[key] = item } if object_class && Hash === read
      value = read.each_with_object(array_class.new) { |item, to| to << item } if array_class && Array === read
      value = json_addition(read, value, options) if additions
      on_load ? on_load.call(value) : value
    end
  end

  def json_addition(read, value, options)
    if String === read
      _, maker = options[:match_string]&.find { |pattern, klass| json_creatable?(klass) && pattern.match?(read) }
    elsif Hash === read && (name = read[options[:create_id] || JSON.create_id])
      maker = json_constant(name)
    end
    return value unless maker && json_creatable?(maker)

    if options[:create_additions].nil?
      Primitive.warn_deprecated("JSON.load creates additions unasked only until json 3.0: use JSON.unsafe_load, or pass `create_additions: true`")
    end
    maker.json_create(value)
  end

  def json_creatable?(klass) = klass.respond_to?(:json_creatable?) ? klass.json_creatable? : klass.respond_to?(:json_create)

  def json_constant(name)
    Object.const_get(name)
  rescue NameError => error
    raise ArgumentError, "can't get const #{name}: #{error}"
  end

  # `choice` is the option `allow_duplicate_key`, false or nil.
  def json_duplicate(source, key, offset, choice)
    return if choice.nil? && !Warning[:deprecated]

    message = "duplicate key #{(Symbol === key ? key.name : key).inspect}"
    json_refuse(source, message, offset) unless choice.nil?
    line, column = json_place(source, offset)
    Primitive.warn_deprecated("detected #{message} in JSON object. #{json_duplicate_advice} at line #{line} column #{column}")
  end

  def json_place(source, offset)
    before = source.byteslice(0, offset).b
    [before.count("\n") + 1, offset - (before.rindex("\n") || -1)]
  end

  def json_refuse_text(source, message, offset)
    nearby = source.byteslice(offset, 32).force_encoding(Encoding::UTF_8).scrub("")
    word = nearby.each_char.take_while { |character| !" \t\r\n\0".include?(character) }.join
    before, slot, after = message.partition("%s")
    shown = word.empty? ? nearby : "'#{word}'"
    json_refuse(source, slot.empty? ? message : "#{before}#{nearby.empty? ? 'EOF' : shown}#{after}", offset)
  end

  def json_refuse(source, message, offset)
    line, column = json_place(source, offset)
    error = JSON::ParserError.new("#{message} at line #{line} column #{column}")
    Primitive.set_ivar(error, :line, line)
    Primitive.set_ivar(error, :column, column)
    raise error
  end
end
