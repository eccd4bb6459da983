# The half of Psych that CRuby has in C. The other half, and `yaml`, are the standard library's.
module Psych
  # The release of libyaml that the port follows.
  def self.libyaml_version = [0, 2, 5]

  class Handler; end

  class Parser
    ANY = 0
    UTF8 = 1
    UTF16LE = 2
    UTF16BE = 3

    def mark = Mark.new(*(@reading ? Primitive.yaml_mark(@reading) : [0, 0, 0]))

    # Psych 5 has this in Ruby.
    if const_defined?("Psych::VERSION") && Psych::VERSION.to_i < 5
      def parse(yaml, path = (yaml.respond_to?(:path) ? yaml.path : "<unknown>")) = _native_parse(handler, yaml, path)
    end

    private

    def _native_parse(handler, yaml, path)
      source, encoding = yaml.respond_to?(:read) ? Primitive.yaml_io_source(yaml) : Primitive.yaml_text_source(yaml)
      @reading = reading = Primitive.yaml_parser(encoding)
      internal = Encoding.default_internal
      while (event = Primitive.yaml_next_event(reading, source, path))
        handler.__send__(:event_location, event[-4], event[-3], event[-2], event[-1])
        event = Primitive.yaml_exported(event, internal) if internal && internal != Encoding::UTF_8
        if event[0] == :scalar # most are, and a known name and count make the call far quicker
          handler.__send__(:scalar, event[1], event[2], event[3], event[4], event[5], event[6])
        else
          handler.__send__(*event[0, event.size - 4])
        end
      end
      self
    end
  end

  class Emitter < Handler
    attr_reader :indentation, :line_width, :canonical

    def initialize(io, options = nil)
      @io = io
      @writer = Primitive.yaml_emitter
      Primitive.yaml_set_layout(self, *(options ? [options.indentation, options.line_width, options.canonical] : [2, 0, false]))
    end

    def indentation=(level)
      Primitive.yaml_set_layout(self, level, @line_width, @canonical)
    end

    def line_width=(width)
      Primitive.yaml_set_layout(self, @indentation, width, @canonical)
    end

    def canonical=(flag)
      Primitive.yaml_set_layout(self, @indentation, @line_width, flag)
    end

    def start_stream(encoding) = Primitive.yaml_write(self, Primitive.yaml_start_stream(@writer, encoding))
    def end_stream = Primitive.yaml_write(self, Primitive.yaml_end_stream(@writer))
    def end_document(implicit) = Primitive.yaml_write(self, Primitive.yaml_end_document(@writer, implicit))
    def end_sequence = Primitive.yaml_write(self, Primitive.yaml_end_sequence(@writer))
    def end_mapping = Primitive.yaml_write(self, Primitive.yaml_end_mapping(@writer))
    def alias(anchor) = Primitive.yaml_write(self, Primitive.yaml_alias(@writer, anchor))

    def start_document(version, tags, implicit)
      Primitive.yaml_write(self, Primitive.yaml_start_document(@writer, version, tags || [], implicit))
    end

    def scalar(value, anchor, tag, plain, quoted, style)
      Primitive.yaml_write(self, Primitive.yaml_scalar(@writer, value, anchor, tag, plain, quoted, style))
    end

    def start_sequence(anchor, tag, implicit, style)
      Primitive.yaml_write(self, Primitive.yaml_start_sequence(@writer, anchor, tag, implicit, style))
    end

    def start_mapping(anchor, tag, implicit, style)
      Primitive.yaml_write(self, Primitive.yaml_start_mapping(@writer, anchor, tag, implicit, style))
    end
  end

  class ClassLoader
    private

    def path2class(path)
      raise ArgumentError, "can't retrieve anonymous class #{path}" if path.empty? || path.start_with?("#")

      names = path.split("::")
      names.each_with_index.inject(Object) do |outer, (name, index)|
        is_known = name.match?(/\A[[:upper:]][[:word:]]*\z/) && outer.const_defined?(name, outer == Object)
        raise ArgumentError, "undefined class/module #{names[..index].join('::')}#{'::' if names[index + 1]}" unless is_known

        found = outer.const_get(name)
        Module === found ? found : raise(TypeError, "#{path} does not refer to class/module")
      end
    end
  end

  module Visitors
    class Visitor; end
    class YAMLTree < Visitor; end

    class ToRuby < Visitor
      private

      def build_exception(klass, message) = Primitive.allocate(klass).tap { |error| Primitive.set_ivar(error, :message, message) }

      # For Psych 5.2.
      def init_struct(data, members) = Data.instance_method(:initialize).bind_call(data, **members)
    end
  end
end

require "psych/syntax_error"

class << Primitive
  def yaml_encoding(encoding)
    { Encoding::UTF_16LE => Psych::Parser::UTF16LE, Encoding::UTF_16BE => Psych::Parser::UTF16BE }[encoding]
  end

  # With `ANY`, libyaml reads UTF-8 unless a byte order mark says otherwise, and leaves that mark out.
  def yaml_io_source(io) = [io, yaml_encoding(io.external_encoding) || Psych::Parser::ANY]

  def yaml_text_source(text)
    text = Primitive.to_str(text)
    encoding = yaml_encoding(text.encoding)
    text = yaml_utf8(text) unless encoding
    has_mark = text.b.start_with?("\uFEFF".encode(encoding ? text.encoding : Encoding::UTF_8).b)
    [text.b, has_mark ? Psych::Parser::ANY : encoding || Psych::Parser::UTF8]
  end

  # Text that cannot be converted stays as it is.
  def yaml_exported(value, encoding)
    return value.map { |item| yaml_exported(item, encoding) } if Array === value

    String === value ? value.encode(encoding) : value
  rescue EncodingError
    value
  end

  def yaml_utf8(text) = yaml_exported(text, Encoding::UTF_8)
  def yaml_refuse(*details) = raise(Psych::SyntaxError.new(*details))

  def yaml_write(emitter, text)
    Primitive.ivar(emitter, :io).write(text) if text
    emitter
  end

  def yaml_set_layout(emitter, indentation, width, canonical)
    indentation = Primitive.to_long(indentation)
    layout = { indentation: indentation.between?(2, 9) ? indentation : 2, line_width: [Primitive.to_long(width), -1].max,
               canonical: true == canonical }
    yaml_configure(Primitive.ivar(emitter, :writer), *layout.values)
    layout.each { |name, value| Primitive.set_ivar(emitter, name, value) }
  end
end
