module JSON
  module Ext
    module Generator
      # The generator's options and its depth, in the variables that the native generator reads.
      class State
        OPTIONS = %i[indent space space_before object_nl array_nl as_json allow_nan ascii_only max_nesting script_safe
                     strict depth buffer_initial_length].freeze
        SETTERS = [*OPTIONS, :escape_slash].to_h { |name| [name, :"#{name}="] }.freeze
        private_constant :OPTIONS, :SETTERS

        def self.from_state(options) = self === options ? options : new((options if Hash === options))
        def self.generate(value, options, io) = new(options).generate(value, io)

        attr_reader :indent, :space, :space_before, :object_nl, :array_nl, :as_json, :max_nesting, :script_safe, :strict,
                    :depth, :buffer_initial_length
        alias script_safe? script_safe
        alias escape_slash script_safe
        alias escape_slash? script_safe
        alias strict? strict

        def initialize(options = nil)
          @indent = @space = @space_before = @object_nl = @array_nl = "".freeze
          @as_json = @allow_nan = @ascii_only = @script_safe = @strict = @refuse_duplicate_key = false
          @max_nesting = 100
          @depth = 0
          @buffer_initial_length = 1024
          configure(options) if options
        end

        def allow_nan? = @allow_nan
        def ascii_only? = @ascii_only
        def check_circular? = @max_nesting != 0

        {
          %i[indent space space_before object_nl array_nl] => ->(text) { text ? -Primitive.to_str(text) : "".freeze },
          %i[allow_nan ascii_only script_safe strict] => ->(flag) { flag ? true : false },
          %i[max_nesting depth buffer_initial_length] => ->(count) { count ? Primitive.to_long(count) : 0 },
          %i[as_json] => ->(converter) { converter ? converter.to_proc : false }
        }.each do |names, convert|
          names.each do |name|
            define_method(SETTERS[name]) do |value|
              Primitive.check_frozen(self)
              Primitive.set_ivar(self, name, convert.call(value))
            end
          end
        end
        alias escape_slash= script_safe=

        def configure(options)
          unless options.respond_to?(:to_hash) || options.respond_to?(:to_h)
            raise TypeError, "can't convert #{options.class} into Hash"
          end

          (Primitive.try_hash(options) || options.to_h).each do |name, value|
            @refuse_duplicate_key = false == value if name == :allow_duplicate_key
            __send__(SETTERS[name], value) if SETTERS.key?(name)
          end
          self
        end
        alias merge configure

        def to_h
          extras = instance_variables.to_h { |name| [name[1..].to_sym, instance_variable_get(name)] }
          extras[:allow_duplicate_key] = false if @refuse_duplicate_key
          OPTIONS.to_h { |name| [name, Primitive.ivar(self, name)] }.merge(extras)
        end
        alias to_hash to_h

        def [](name) = respond_to?(name) ? __send__(name) : instance_variable_get("@#{name}")

        def []=(name, value)
          respond_to?("#{name}=") ? __send__("#{name}=", value) : instance_variable_set("@#{name}", value)
        end

        # Generating changes the depth, so it works on a copy: threads may share a State.
        def generate(value, io = nil)
          text = Primitive.json_generate(value, dup, false)
          io&.write(text)
          io || text
        end
      end

      module GeneratorMethods
        %i[Hash Array String Integer Float TrueClass FalseClass NilClass].each do |name|
          methods = const_set(name, Module.new)
          methods.module_eval do
            def to_json(state = nil, *) = Primitive.json_generate(self, State.from_state(state), true)
          end
          ::Object.const_get(name).include(methods)
        end

        module Object
          def to_json(state = nil, *) = Primitive.json_generate(Primitive.to_str(to_s), State.from_state(state), true)
        end
        ::Object.include(Object)
      end
    end
  end
end

class << Primitive
  def json_refuse_value(value, message = "#{value} not allowed in JSON") = raise(JSON::GeneratorError.new(message, value))

  # The JSON for a value that the native generator does not write itself.
  def json_other_value(value, state)
    return value.json if JSON::Fragment === value
    return value.to_s if Float === value && state.allow_nan?
    return json_strict_value(value, state) if state.strict?

    json_refuse_value(value) if Float === value
    return value.to_json(state) if Primitive.responds_to?(value, :to_json)

    Primitive.json_generate(Primitive.to_s(value), state, true)
  end

  def json_strict_value(value, state)
    return Primitive.json_generate(value.name, state, true) if Symbol === value

    converted = state.as_json ? state.as_json.call(value, false) : value
    if Primitive.identical?(converted, value)
      json_refuse_value(value, "#{Float === value ? value : Primitive.class_name(value)} not allowed in JSON")
    end
    # A converted value is not converted again, though its contents may be.
    state = state.dup.configure(as_json: nil) unless [Hash, Array].include?(Primitive.class_of(converted))
    Primitive.json_generate(converted, state, false)
  end

  def json_other_key(key, state)
    return key.to_s if String === key || !state.strict?

    key = state.as_json.call(key, true) if state.as_json
    String === key || Symbol === key ? key.to_s : json_refuse_value(key, "#{key} not allowed as object key in JSON")
  end

  def json_check_keys(members)
    name, = members.keys.map(&:to_s).tally.find { |_, count| count > 1 }
    json_refuse_value(members, "detected duplicate key #{name.inspect} in #{members.inspect}") if name
  end

  def json_utf8(text, _state)
    if text.encoding == Encoding::BINARY && (same_bytes = text.dup.force_encoding(Encoding::UTF_8)).valid_encoding?
      Primitive.warn("JSON.generate: UTF-8 string passed as BINARY, this will raise an encoding error in json 3.0")
      return same_bytes
    end
    converted = text.encode(Encoding::UTF_8)
    converted.valid_encoding? ? converted : json_refuse_value(text, "source sequence is illegal/malformed utf-8")
  rescue EncodingError => error
    json_refuse_value(text, error.message)
  end
end
