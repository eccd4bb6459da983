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
          @as_json = @allow_nan = @ascii_only = @script_safe = @strict = false
          @allow_duplicate_key = nil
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
          %i[max_nesting depth] => ->(count) { count ? Primitive.to_long(count) : 0 },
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

        def buffer_initial_length=(length)
          Primitive.check_frozen(self)
          @buffer_initial_length = length if length && Primitive.to_long(length) > 0
        end

        def configure(options)
          unless options.respond_to?(:to_hash) || options.respond_to?(:to_h)
            raise TypeError, "can't convert #{options.class} into Hash"
          end

          (Primitive.try_hash(options) || options.to_h).each do |name, value|
            @allow_duplicate_key = value.nil? ? nil : !!value if name == :allow_duplicate_key
            __send__(SETTERS[name], value) if SETTERS.key?(name)
          end
          self
        end
        alias merge configure

        def to_h
          extras = instance_variables.to_h { |name| [name[1..].to_sym, instance_variable_get(name)] }
          extras[:allow_duplicate_key] = @allow_duplicate_key unless @allow_duplicate_key.nil?
          OPTIONS.to_h { |name| [name, Primitive.ivar(self, name)] }.merge(extras)
        end
        alias to_hash to_h

        def [](name)
          Primitive.json_deprecated("JSON::State#[]")
          respond_to?(name) ? __send__(name) : instance_variable_get("@#{name}")
        end

        def []=(name, value)
          Primitive.json_deprecated("JSON::State#[]=")
          respond_to?("#{name}=") ? __send__("#{name}=", value) : instance_variable_set("@#{name}", value)
        end

        # Generating changes the depth, so it works on a copy: threads may share a State.
        def generate(value, io = nil)
          text = Primitive.json_generate(value, dup, false)
          io&.write(text)
          io || text
        end

        private

        def prettify
          @indent = "  ".freeze
          @space = " ".freeze
          @object_nl = @array_nl = "\n".freeze
          self
        end
      end

      module GeneratorMethods
        %i[Hash Array String Integer Float TrueClass FalseClass NilClass].each do |name|
          methods = const_set(name, Module.new)
          methods.module_eval do
            def to_json(state = nil, *) = Primitive.json_generate(self, state && State.from_state(state), true)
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

  def json_default_state = JSON::State.new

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

  # The JSON for a key that is not a plain String or Symbol of UTF-8.
  def json_other_key(key, state)
    if state.strict?
      is_text = Symbol === key || (String === key && json_utf8?(key))
      key = state.as_json.call(key, true) if state.as_json && !is_text
      json_refuse_value(key, "#{Primitive.class_name(key)} not allowed as object key in JSON") unless String === key || Symbol === key
    end
    name = Primitive.to_str(key.to_s)
    Primitive.class_of(name) == String ? Primitive.json_generate(json_utf8(name), state, true) : json_other_value(name, state)
  end

  # The JSON for a String that is not valid UTF-8.
  def json_other_string(text, state)
    return Primitive.json_generate(json_utf8(text), state, true) unless state.strict? && state.as_json

    converted = state.as_json.call(text, false)
    Primitive.json_generate(String === converted ? json_utf8(converted) : converted, state, false)
  end

  # For a Hash whose keys are of several classes.
  def json_check_keys(members, choice)
    return if choice.nil? && !Warning[:deprecated]

    name, = members.keys.map(&:to_s).tally.find { |_, count| count > 1 }
    return unless name

    message = "detected duplicate key #{name.inspect} in #{members.inspect}"
    choice.nil? ? Primitive.warn_deprecated("#{message}.\n#{json_duplicate_advice}") : json_refuse_value(members, message)
  end

  def json_utf8?(text) = text.ascii_only? || (text.encoding == Encoding::UTF_8 && text.valid_encoding?)

  def json_utf8(text)
    return text if json_utf8?(text)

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
