# The small part of CRuby's RubyVM that tools call. It shows no instructions.
class RubyVM
  singleton_class.undef_method(:new)

  module AbstractSyntaxTree
    # Programs name it in order to tell it from Prism's nodes. There are none.
    class Node
      singleton_class.undef_method(:new)
    end

    # As on CRuby, whose callers look for the parser's name in the message.
    def self.of(*, **) = raise("cannot get AST for ISEQ compiled by prism")

    def self.node_id_for_backtrace_location(location)
      raise TypeError, "Thread::Backtrace::Location object expected" unless Thread::Backtrace::Location === location

      Primitive.location_node_id(location)
    end
  end

  class InstructionSequence
    MAGIC = "Rutile script 1\0".b.freeze
    private_constant :MAGIC

    class << self
      def compile(source, file = nil, path = nil, line = nil, options = nil, **keywords)
        source = IO === source ? source.read : Primitive.to_str(source)
        file = file ? Primitive.feature_path(file) : "<compiled>"
        build(source.dup, file, path ? Primitive.feature_path(path) : file, Primitive.to_long(line || 1), literal_options(options || keywords), "<compiled>")
      end
      alias_method :new, :compile
      alias_method :compile_prism, :compile

      def compile_file(file, options = nil, **keywords)
        file = Primitive.feature_path(file)
        source = File.binread(file).force_encoding(Encoding::UTF_8)
        build(source, file, File.realpath(file), 1, literal_options(options || keywords), "<main>")
      end
      alias_method :compile_file_prism, :compile_file

      def load_from_binary(binary) = build(*unpack(binary).first(6))
      def load_from_binary_extra_data(binary) = unpack(binary).last

      def of(callable) = Primitive.code_of(callable)&.then { |code| holding(code) }

      # Of CRuby's options, only these change what a program does.
      def compile_option
        { frozen_string_literal: Primitive.ivar(Primitive, :frozen_string_literal),
          debug_frozen_string_literal: Primitive.ivar(Primitive, :locates_strings) ? true : false }
      end

      def compile_option=(options)
        frozen, located = literal_options(options)
        Primitive.set_ivar(Primitive, :frozen_string_literal, frozen) unless frozen.nil?
        Primitive.set_ivar(Primitive, :locates_strings, located) unless located.nil?
      end

      private

      def holding(code) = allocate.__send__(:hold, code)

      def build(source, file, path, line, literals, label)
        allocate.__send__(:place, file, path, line, label).__send__(:fill, source, literals)
      end

      def literal_options(options)
        return if options.nil? || true == options || false == options
        raise TypeError, "wrong compile option type #{options.inspect}" unless Hash === options

        options.values_at(:frozen_string_literal, :debug_frozen_string_literal)
      end

      def unpack(binary)
        binary = Primitive.to_str(binary).b
        raise "broken binary format" unless binary.start_with?(MAGIC)

        Marshal.load(binary.delete_prefix(MAGIC))
      rescue ArgumentError
        raise "broken binary format"
      end
    end

    # `require` and `load` ask its `load_iseq` for each file's code, once a program has defined that.
    Primitive.set_ivar(Primitive, :code_supplier, self)

    def path = @path
    def absolute_path = @absolute_path
    def label = @label
    def base_label = @base_label || @label
    def first_lineno = @line
    def script_lines = nil
    def inspect = "<RubyVM::InstructionSequence:#{label}@#{path}:#{first_lineno}>"

    def eval
      raise TypeError, "attempt to evaluate dummy InstructionSequence" unless @source

      Primitive.run_script(@code)
    end

    # It holds the source, since bytecode from outside could not be trusted.
    def to_binary(extra = nil)
      raise "only a whole script can be saved" unless @source

      MAGIC + Marshal.dump([@source, @path, @absolute_path, @line, @literals, @label, extra ? Primitive.to_str(extra) : ""])
    end

    def each_child
      Primitive.code_children(@code).each { |child| yield self.class.__send__(:holding, child) }
      self
    end

    def trace_points
      require "rutile/trace_point"
      Primitive.code_events(@code).map { |line, bit| [line, Primitive.trace_event_name(bit)] }
    end

    # CRuby's Array. Of the locals it lists only parameters, and of the instructions only their lines and events.
    def to_a
      *, type, _, code_location, parameters = Primitive.code_details(@code)
      details = { arg_size: parameters.size, code_location:, parser: :prism }
      events = trace_points.flat_map { |line, event| [line, :"RUBY_EVENT_#{event.upcase}"] }
      ["RutileInstructionSequence", *RUBY_VERSION.split(".").first(2).map(&:to_i), 1, details, label, path, absolute_path, first_lineno,
       type, parameters, {}, [], events]
    end

    private

    def place(path, absolute_path, line, label)
      @path = path
      @absolute_path = absolute_path
      @line = line
      @label = label
      self
    end

    def fill(source, literals)
      frozen, located = literals
      @code = Primitive.compile_script(source, @path, @absolute_path, @line, frozen, located)
      @source = source
      @literals = literals
      self
    end

    def hold(code)
      path, absolute_path, line, name, _, depth = Primitive.code_details(@code = code)
      @base_label = name
      place(path, absolute_path, line, depth == 0 ? name : "block #{"(#{depth} levels) " if depth > 1}in #{name}")
    end
  end
end
