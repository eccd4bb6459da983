module PG
  # One row, by position or by name. Its values are decoded when they are first asked for.
  class Tuple
    include Enumerable

    def initialize(result = nil, row = nil)
      @result = result
      @row = row
      @keys = result&.fields.freeze
      @values = {}
    end

    def keys = @keys || raise(TypeError, "tuple is empty")
    def size = keys.size
    alias length size
    def index(key) = keys.rindex(key)
    def key?(key) = keys.include?(key)
    alias has_key? key?
    def values = Array.new(size) { at(it) }
    def [](key) = position_of(key)&.then { at(it) }
    def each_key(&) = keys.each(&)
    def each_value(&) = block_given? ? tap { values.each(&) } : keys && enum_for(:each_value) { size }
    def each = block_given? ? tap { keys.zip(values) { |key, value| yield key, value } } : keys && enum_for(:each) { size }
    def inspect = "#<#{self.class} #{map { |key, value| "#{key}: #{value.inspect}" }.join(", ")}>"

    def fetch(key, *default)
      position = position_of(key)
      return at(position) if position
      return yield(key) if block_given?

      default.fetch(0) { raise(*(Integer === key ? [IndexError, "Index #{key} is out of range"] : [KeyError, "column not found"])) }
    end

    private

    def at(position) = @values.fetch(position) { @values[position] = @result.getvalue(@row, position) }
    def position_of(key) = Integer === key ? (key % size if key.between?(-size, size - 1)) : index(key)
    def marshal_dump = [keys, values, instance_variables.to_h { [it, instance_variable_get(it)] }]

    def marshal_load((keys, values, variables))
      variables&.each { |name, value| instance_variable_set(name, value) }
      @keys = keys.freeze
      @values = values.each_with_index.to_h { |value, position| [position, value] }
    end
  end
end
