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
        build(source.dup, file, path ? Primitive.feature_path(path) : file, Primitive.to_long(line || 1), frozen_option(options || keywords), "<compiled>")
      end
      alias_method :new, :compile
      alias_method :compile_prism, :compile

      def compile_file(file, options = nil, **keywords)
        file = Primitive.feature_path(file)
        source = File.binread(file).force_encoding(Encoding::UTF_8)
        build(source, file, File.realpath(file), 1, frozen_option(options || keywords), "<main>")
      end
      alias_method :compile_file_prism, :compile_file

      def load_from_binary(binary) = build(*unpack(binary).first(6))
      def load_from_binary_extra_data(binary) = unpack(binary).last

      # That of a method or a block tells only where it is.
      def of(callable)
        return unless Proc === callable || Method === callable || UnboundMethod === callable

        file, line = callable.source_location
        return unless file

        label = Proc === callable ? "block" : callable.original_name.name
        allocate.__send__(:place, file, Primitive.real_path(file) || file, line, label)
      end

      # Of CRuby's options, only this one changes what a program means.
      def compile_option = { frozen_string_literal: Primitive.ivar(Primitive, :frozen_string_literal) }

      def compile_option=(options)
        frozen = frozen_option(options)
        Primitive.set_ivar(Primitive, :frozen_string_literal, frozen) unless frozen.nil?
      end

      private

      def build(source, file, path, line, frozen, label)
        allocate.__send__(:place, file, path, line, label).__send__(:fill, source, frozen)
      end

      def frozen_option(options)
        return if options.nil? || true == options || false == options
        raise TypeError, "wrong compile option type #{options.inspect}" unless Hash === options

        options[:frozen_string_literal]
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
    def base_label = @label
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

      MAGIC + Marshal.dump([@source, @path, @absolute_path, @line, @frozen, @label, extra ? Primitive.to_str(extra) : ""])
    end

    # The head of CRuby's Array, without the tables and the instructions.
    def to_a
      details = { parser: :prism, code_location: }
      ["RutileInstructionSequence", *RUBY_VERSION.split(".").first(2).map(&:to_i), 1, details, label, path, absolute_path, first_lineno]
    end

    private

    def place(path, absolute_path, line, label)
      @path = path
      @absolute_path = absolute_path
      @line = line
      @label = label
      self
    end

    def fill(source, frozen)
      @code = Primitive.compile_script(source, @path, @absolute_path, @line, frozen)
      @source = source
      @frozen = frozen
      self
    end

    # Known only if nothing else of its kind starts on that line of its file.
    def code_location
      return if @source || !File.file?(@absolute_path)

      require "prism"
      kinds = @label == "block" ? %i[block_node lambda_node] : %i[def_node]
      nodes = [Prism.parse_file(@absolute_path).value]
      nodes.each { |node| nodes.concat(node.compact_child_nodes) }
      found = nodes.select { |node| kinds.include?(node.type) && node.location.start_line == @line }
      return unless found.size == 1

      whole = found.first.location
      start = found.first.type == :lambda_node ? (found.first.parameters || found.first.opening_loc) : whole
      [start.start_line, start.start_column, whole.end_line, whole.end_column]
    end
  end
end
