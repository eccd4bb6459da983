module PG
  # Turns one kind of value into PostgreSQL's text, or back.
  class Coder
    attr_accessor :name, :oid, :format

    def initialize(settings = nil, **named)
      @oid = @format = 0
      (settings || named).each { |key, value| public_send(:"#{key}=", value) }
    end

    def to_h = { oid:, format:, name: }
  end

  class SimpleCoder < Coder
  end

  class SimpleEncoder < SimpleCoder
  end

  class SimpleDecoder < SimpleCoder
  end

  class CompositeCoder < Coder
    attr_accessor :elements_type, :needs_quotation
    attr_writer :delimiter

    def delimiter = @delimiter || ","
  end

  class CopyCoder < Coder
    attr_accessor :type_map
    attr_writer :delimiter, :null_string

    def delimiter = @delimiter || "\t"
    def null_string = @null_string || "\\N"
  end

  module TextEncoder
    timestamp = "%Y-%m-%d %H:%M:%S.%N"
    {
      String: :to_s.to_proc,
      Integer: ->(value) { (value.respond_to?(:to_int) ? value.to_int : value).to_s },
      Float: ->(value) { Float(value).to_s },
      Numeric: ->(value) { value.class.name == "BigDecimal" ? value.to_s("F") : value.to_s },
      Boolean: ->(value) { { true => "t", false => "f" }.fetch(value) { value.to_s } },
      Bytea: ->(value) { "\\x#{Primitive.to_str(value).unpack1("H*")}" },
      Identifier: ->(value) { Connection.quote_ident(value) },
      Date: ->(value) { value.respond_to?(:strftime) ? value.strftime("%Y-%m-%d") : value },
      TimestampWithoutTimeZone: ->(value) { value.respond_to?(:strftime) ? value.strftime(timestamp) : value },
      TimestampUtc: ->(value) { value.respond_to?(:getutc) ? value.getutc.strftime(timestamp) : value },
      TimestampWithTimeZone: ->(value) { value.respond_to?(:strftime) ? value.strftime("#{timestamp} %:z") : value },
      JSON: ->(value) { Primitive.pg_library("json", :JSON).generate(value) }
    }.each do |name, encode|
      const_set(name, Class.new(SimpleEncoder)).define_method(:encode) { |value, _encoding = nil| encode.call(value) unless value.nil? }
    end

    class Array < CompositeCoder
      def encode(value, _encoding = nil)
        ::Array === value ? "{#{value.map { encode_element(it) }.join(delimiter)}}" : value&.to_s
      end

      private

      def encode_element(value)
        return "NULL" if value.nil?
        return encode(value) if ::Array === value

        text = Primitive.database_text(elements_type ? elements_type.encode(value) : value.to_s)
        is_plain = !text.match?(/\A(?:null)?\z|[{}"\\\s]/i) && !text.include?(delimiter)
        is_plain ? text : %("#{text.gsub(/["\\]/) { "\\#{it}" }}")
      end
    end

    class CopyRow < CopyCoder
      def encode(row, _encoding = nil)
        special = Regexp.union("\\", "\n", "\r", delimiter)
        cells = row.each_with_index.map do |value, index|
          next null_string if value.nil?

          Primitive.database_text(type_map&.encoder_for(value, index)&.encode(value) || value.to_s).gsub(special) do |found|
            { "\n" => "\\n", "\r" => "\\r" }.fetch(found) { "\\#{found}" }
          end
        end
        "#{cells.join(delimiter)}\n"
      end
    end
  end

  module TextDecoder
    {
      String: :dup.to_proc,
      Integer: :to_i.to_proc,
      Float: ->(text) { { "NaN" => ::Float::NAN, "Infinity" => ::Float::INFINITY, "-Infinity" => -::Float::INFINITY }[text] || text.to_f },
      Numeric: ->(text) { Primitive.pg_library("bigdecimal", :BigDecimal) && BigDecimal(text) },
      Boolean: ->(text) { text.start_with?("t") },
      Bytea: ->(text) { Connection.unescape_bytea(text) },
      Date: ->(text) { Primitive.pg_date(text) },
      TimestampUtc: ->(text) { Primitive.pg_time(text, "UTC") },
      TimestampUtcToLocal: ->(text) { Primitive.pg_time(text, "UTC").then { Time === it ? it.localtime : it } },
      TimestampLocal: ->(text) { Primitive.pg_time(text, nil) },
      JSON: ->(text) { Primitive.pg_library("json", :JSON).parse(text) },
      Inet: ->(text) { Primitive.pg_library("ipaddr", :IPAddr).new(text) }
    }.each do |name, decode|
      const_set(name, Class.new(SimpleDecoder)).define_method(:decode) { |text, _row = nil, _column = nil| decode.call(text) if text }
    end
    TimestampWithoutTimeZone = TimestampWithTimeZone = TimestampLocal

    class Array < CompositeCoder
      def decode(text, _row = nil, _column = nil)
        return unless text

        open = [[]]
        text.sub(/\A\[[^{]*=/, "").scan(/[{}]|"(?:\\.|[^"\\])*+"|[^{}#{Regexp.escape(delimiter)}]+/m) do |token|
          case token
          when "{" then open << []
          when "}" then open[-2] ? open[-2] << open.pop : break
          when "NULL" then open.last << nil
          else open.last << decode_element(token.start_with?('"') ? token[1...-1].gsub(/\\(.)/m, '\1') : token)
          end
        end
        open.size == 1 && ::Array === open[0][0] ? open[0][0] : raise(TypeError, "malformed array literal")
      end

      private

      def decode_element(text) = elements_type ? elements_type.decode(text) : text
    end

    class CopyRow < CopyCoder
      ESCAPES = { "b" => "\b", "f" => "\f", "n" => "\n", "r" => "\r", "t" => "\t", "v" => "\v" }.freeze
      private_constant :ESCAPES

      def decode(line, _row = nil, _column = nil)
        stop = Regexp.escape(delimiter)
        cells = "#{Primitive.database_text(line).delete_suffix("\n")}#{delimiter}".scan(/\G((?:\\.|[^\\#{stop}])*+)#{stop}/m)
        cells.flatten.each_with_index.map do |cell, index|
          next if cell == null_string

          text = cell.gsub(/\\./m) { ESCAPES.fetch(it[1], it[1]) }
          decoder = type_map&.decoder_for(nil, index)
          decoder ? decoder.decode(text) : text
        end
      end
    end
  end
end

class << Primitive
  # Loads a library only once a value needs it.
  def pg_library(feature, name)
    Kernel.require(feature) unless Object.const_defined?(name)
    Object.const_get(name)
  end

  # What has no Ruby value, such as "infinity", stays text.
  def pg_date(text)
    parts = /\A(\d{4,})-(\d\d)-(\d\d)\z/.match(text) or return text.dup

    date = pg_library("date", :Date)
    year, month, day = parts.captures.map(&:to_i)
    date.valid_date?(year, month, day) ? date.new(year, month, day) : date.new(year, month, day, date::GREGORIAN)
  end

  def pg_time(text, default_zone)
    parts = /\A(\d{4,})-(\d\d)-(\d\d) (\d\d):(\d\d):([\d.]+)([-+][\d:]+)?( BC)?\z/.match(text) or return text.dup

    year, *middle, second, zone, is_before_christ = parts.captures
    Time.new(is_before_christ ? 1 - year.to_i : year.to_i, *middle.map(&:to_i), second.to_r, zone || default_zone)
  end
end
