require "json/version"

# Reading and writing JSON.
module JSON
  autoload :GenericObject, "json/generic_object"

  NaN = Float::NAN
  Infinity = Float::INFINITY
  MinusInfinity = -Infinity

  class JSONError < StandardError; end

  class ParserError < JSONError
    attr_reader :line, :column
  end

  class NestingError < ParserError; end

  class GeneratorError < JSONError
    attr_reader :invalid_object

    def initialize(message, invalid_object = nil)
      super(message)
      @invalid_object = invalid_object
    end

    def detailed_message(...) = @invalid_object.nil? ? super : "#{super}\nInvalid object: #{@invalid_object.inspect}"
  end

  # Text that is JSON already.
  Fragment = Struct.new(:json) do
    def initialize(json)
      super(Primitive.try_str(json) || raise(TypeError, " no implicit conversion of #{json.class} into String"))
    end

    def to_json(*) = json
  end

  # A parser and a strict generator with fixed options. The block converts what JSON has no type for.
  class Coder
    def initialize(options = nil, &as_json)
      @state = State.new(options).configure(strict: true)
      @state.as_json = as_json if as_json
      @reading = Primitive.json_reading(options)
    end

    def dump(value, io = nil) = @state.generate(value, io)
    alias generate dump
    def load(source) = Primitive.json_parse(Primitive.json_source(source), @reading)
    alias parse load
    def load_file(path) = load(File.read(path, encoding: Encoding::UTF_8))
  end

  class << self
    def [](value, options = nil) = (text = Primitive.try_str(value)) ? parse(text, options) : generate(value, options)
    def create_id = Thread.current[:"JSON.create_id"] || "json_class"

    def create_id=(name)
      Thread.current[:"JSON.create_id"] = name.dup.freeze
    end
  end

  @load_default_options = { allow_nan: true, allow_blank: true, create_additions: nil }
  @unsafe_load_default_options = { max_nesting: false, allow_nan: true, allow_blank: true, create_additions: true }
  @dump_default_options = { max_nesting: false, allow_nan: true }

  module_function

  def parse(source, options = nil) = Parser.parse(source, options)
  def parse!(source, options = nil) = JSON.parse(source, { max_nesting: false, allow_nan: true, **options.to_h })
  def load_file(path, options = nil) = JSON.parse(File.read(path, encoding: Encoding::UTF_8), options)
  def load_file!(path, options = nil) = JSON.parse!(File.read(path, encoding: Encoding::UTF_8), options)
  def load(source, visitor = nil, options = nil) = Primitive.json_load(source, visitor, options, JSON._load_default_options)

  def unsafe_load(source, visitor = nil, options = nil)
    Primitive.json_load(source, visitor, options, JSON._unsafe_load_default_options)
  end

  def generate(value, options = nil)
    options ? State.from_state(options).generate(value) : Primitive.json_generate(value, nil, false)
  end

  def pretty_generate(value, options = nil)
    return options.generate(value) if State === options

    state = State.new.__send__(:prettify)
    Primitive.json_generate(value, options ? state.configure(options) : state, false)
  end

  # After the value may come an IO, a limit on nesting and a Hash of options.
  def dump(value, io = nil, limit = nil, options = nil)
    return Primitive.json_generate(value, State.new(JSON._dump_default_options), false) unless io || limit || options

    given = [io, limit, options].compact
    options = Hash === given.last ? given.pop : {}
    io = (given.shift if given.first.respond_to?(:to_io) || given.first.respond_to?(:write))
    state = State.new(JSON._dump_default_options)
    state.max_nesting = given.first if given.first
    state.configure(options).generate(value, io.respond_to?(:to_io) ? io.to_io : io)
  rescue NestingError
    raise ArgumentError, "exceed depth limit"
  end
end

module Kernel
  private

  def JSON(value, options = nil) = JSON[value, options]
  def j(*values) = values.each { |value| puts JSON.generate(value, allow_nan: true, max_nesting: false) } && nil
  def jj(*values) = values.each { |value| puts JSON.pretty_generate(value, allow_nan: true, max_nesting: false) } && nil
end

class << Primitive
  def json_load(source, visitor, options, defaults)
    visitor, options = nil, visitor if Hash === visitor && options.nil?
    options = defaults.merge(options || {})
    options[:on_load] = visitor.to_proc if visitor
    if source.respond_to?(:to_str) then source = source.to_str
    elsif source.respond_to?(:to_io) then source = source.to_io.read
    elsif source.respond_to?(:read) then source = source.read
    end
    JSON.parse(options[:allow_blank] && (source.nil? || source == "") ? "null" : source, options)
  end
end
