module PG
  # What an encoder does not know goes as its text, so that the server refuses it and no value changes on its way.
  module TextEncoder
    timestamp = "%Y-%m-%d %H:%M:%S.%N"
    dated = ->(layout) { proc { |value| value.respond_to?(:strftime) ? value.strftime(layout) : value } }
    Coder.__send__(:define_all, self, SimpleEncoder, :encode, {
      String: proc { |value| value.to_s },
      Integer: proc { |value| (::Numeric === value || ::String === value || !value.respond_to?(:to_i) ? value : value.to_i).to_s },
      Float: proc { |value| (::String === value ? value : Kernel.Float(value)).to_s },
      Numeric: proc { |value| value.class.name == "BigDecimal" ? value.to_s("F") : ::Float === value ? value.to_s.delete("+") : value.to_s },
      Boolean: proc { |value| { true => "t", false => "f" }.fetch(value, value).to_s.dup },
      Bytea: proc { |value| "\\x#{Primitive.to_str(value).unpack1("H*")}" },
      Identifier: proc { |value| Primitive.pg_identifier(value) },
      Date: dated.call("%Y-%m-%d"),
      TimestampWithoutTimeZone: dated.call(timestamp),
      TimestampWithTimeZone: dated.call("#{timestamp} %:z"),
      TimestampUtc: proc { |value| value.respond_to?(:getutc) ? value.getutc.strftime(timestamp) : value },
      JSON: proc { |value| Primitive.pg_library("json", :JSON).generate(value) },
      Inet: proc { |value| value.respond_to?(:prefix) && value.prefix < (value.ipv4? ? 32 : 128) ? "#{value}/#{value.prefix}" : value.to_s }
    })
    Coder.__send__(:define_all, self, CompositeEncoder, :encode, {
      QuotedLiteral: proc { |value, encoding| "'#{element_text(value, encoding).gsub("'", "''")}'" },
      ToBase64: proc { |value, encoding| [element_text(value, encoding)].pack("m0") }
    })

    Coder.__send__(:define_all, self, CompositeEncoder, :encode, {
      Array: proc do |value, encoding|
        next Primitive.pg_text_in(value.to_s, encoding).dup unless ::Array === value

        "{#{value.map { it.nil? ? "NULL" : ::Array === it ? convert(it, encoding) : quote(element_text(it, encoding)) }.join(delimiter)}}"
      end
    })

    class Array
      private

      # What needs quotes gets them, whatever `needs_quotation` says, or a value could pass for several.
      def quote(text) = text.match?(/\A(?:null)?\z|[{}"\\\s]/i) || text.include?(delimiter) ? %("#{text.gsub(/["\\]/) { "\\#{it}" }}") : text
    end

    Coder.__send__(:define_all, self, RecordEncoder, :encode, {
      Record: proc { |row, encoding| "(#{cell_texts(row, encoding).map { |text| text && %("#{text.gsub(/["\\]/) { it * 2 }}") }.join(",")})" }
    })
    Coder.__send__(:define_all, self, CopyEncoder, :encode, {
      CopyRow: proc do |row, encoding|
        special = Regexp.union("\\", "\n", "\r", delimiter)
        "#{cell_texts(row, encoding).map { |text| text&.gsub(special) { "\\#{it}" } || null_string }.join(delimiter)}\n"
      end
    })
  end

  # What has no Ruby value, such as the date "infinity", stays text.
  module TextDecoder
    unusual_floats = { "NaN" => ::Float::NAN, "Infinity" => ::Float::INFINITY, "-Infinity" => -::Float::INFINITY }.freeze
    Coder.__send__(:define_all, self, SimpleDecoder, :decode, {
      String: proc { |text| text.dup },
      Integer: proc { |text| text.to_i },
      Float: proc { |text| unusual_floats[text] || text.to_f },
      Numeric: proc { |text| Primitive.pg_library("bigdecimal", :BigDecimal) && BigDecimal(text) },
      Boolean: proc { |text| text.empty? ? raise(TypeError, "wrong data for text boolean converter") : text.start_with?("t") },
      Bytea: proc { |text| Connection.unescape_bytea(text) },
      Identifier: proc { |text| text.scan(/"((?:""|[^"])*)"|([^."]+)/).map { |quoted, bare| bare || quoted.gsub('""', '"') } },
      Date: proc { |text| /\A(\d{4,})-(\d\d)-(\d\d)\z/.match(text)&.then { Primitive.pg_date(*it.captures.map(&:to_i)) } || text.dup },
      JSON: proc { |text| Primitive.pg_library("json", :JSON).parse(text) },
      Inet: proc { |text| Primitive.pg_library("ipaddr", :IPAddr).new(text) }
    })
    Coder.__send__(:define_all, self, CompositeDecoder, :decode, { FromBase64: proc { |text| element_value(text.unpack1("m").force_encoding(format == 0 ? text.encoding : "BINARY")) } })

    class Timestamp < SimpleDecoder
      def decode(text, _row = nil, _column = nil) = text && (usual(text) || unusual(text))

      private

      def in_application_zone(time) = flags.anybits?(TIMESTAMP_APP_LOCAL) ? time.localtime : time.utc

      def usual(text)
        return unless text.match?(/\A\d{4}-\d\d-\d\d \d\d:\d\d:[0-5]\d(?:\.\d{1,9})?(?:[-+]\d\d)?\z/)
        return Primitive.database_time(text, text[-3, 3].to_i * 3600) if text.match?(/[-+]\d\d\z/)

        Primitive.database_time(text, flags.anybits?(TIMESTAMP_DB_LOCAL) ? :local : :utc)&.then { in_application_zone(it) }
      end

      def unusual(text)
        parts = /\A(\d{4,})-(\d\d)-(\d\d) (\d\d):(\d\d):(\d\d(?:\.\d+)?)([-+]\d\d(?::?\d\d){0,2})?( BC)?\z/.match(text) or return text.dup

        year, *middle, second, zone, is_before_christ = parts.captures
        zone_given = zone || ("UTC" if flags.nobits?(TIMESTAMP_DB_LOCAL))
        time = Time.new(is_before_christ ? 1 - year.to_i : year.to_i, *middle.map(&:to_i), second.to_r, zone_given)
        zone ? time : in_application_zone(time)
      end
    end

    { Utc: 0, UtcToLocal: Coder::TIMESTAMP_APP_LOCAL, Local: Coder::TIMESTAMP_DB_LOCAL | Coder::TIMESTAMP_APP_LOCAL }.each do |name, flags|
      const_set(:"Timestamp#{name}", Class.new(Timestamp)).define_method(:initialize) { |given = nil, **named| super(**Primitive.pg_settings(given, named), flags:) }
    end
    TimestampWithoutTimeZone = TimestampLocal
    TimestampWithTimeZone = Timestamp

    class Array < CompositeDecoder
      BOUNDS = /\A\s*(?:\[[-+:\d]*\])+\s*=\s*/
      private_constant :BOUNDS

      def decode(text, _row = nil, _column = nil)
        return unless text

        parse(text.sub(BOUNDS, "").rstrip) || (flags.anybits?(FORMAT_ERROR_TO_STRING) ? text.dup : raise(TypeError, "malformed array literal"))
      end

      private

      def parse(text)
        open = [[]]
        text.scan(/[{}]|"(?:\\.|[^"\\])*+"|[^{}#{Regexp.escape(delimiter)}]+/m) do |token|
          case token
          when "{" then open << []
          when "}" then open[-2] ? open[-2] << open.pop : (return nil)
          when "NULL" then open.last << nil
          else open.last << element_value(token.start_with?('"') ? token[1...-1].gsub(/\\(.)/m, '\1') : token)
          end
        end
        open[0][0] if open.size == 1 && open[0].size == 1 && text.start_with?("{")
      end
    end

    class Record < RecordDecoder
      def decode(text, _row = nil, _column = nil)
        return unless text

        inner = text[/\A\s*\((.*)\)\s*\z/m, 1] or raise ArgumentError, %(malformed record literal: "#{text}" - #{fault(text)})
        cell_values("#{inner},".scan(/\G((?:"(?:\\.|""|[^"\\])*+"|\\.|[^,"\\])*+),/m).map { |cell,| unquote(cell) unless cell.empty? })
      end

      private

      def fault(text)
        return "Missing left parenthesis" unless text.lstrip.start_with?("(")

        text.include?(")") ? "Junk after right parenthesis" : "Unexpected end of input"
      end

      def unquote(cell) = cell.gsub(/"((?:\\.|""|[^"\\])*+)"|\\(.)/m) { Regexp.last_match(2) || Regexp.last_match(1).gsub(/\\.|""/m) { it[1] } }
    end

    class CopyRow < CopyDecoder
      ESCAPES = { "b" => "\b", "f" => "\f", "n" => "\n", "r" => "\r", "t" => "\t", "v" => "\v" }.freeze
      private_constant :ESCAPES

      def decode(line, _row = nil, _column = nil)
        stop = Regexp.escape(delimiter)
        cells = "#{line.delete_suffix("\n")}#{delimiter}".scan(/\G((?:\\.|[^\\#{stop}])*+)#{stop}/m)
        cell_values(cells.map { |cell,| cell.gsub(/\\./m) { ESCAPES.fetch(it[1], it[1]) } unless cell == null_string })
      end
    end
  end
end
