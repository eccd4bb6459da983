module PG
  # The encoding of a connection's results. The server always speaks UTF-8, in which escaping is safe, and text is
  # converted here.
  class Connection
    ENCODINGS = {
      "UTF8" => "UTF-8", "SQL_ASCII" => "BINARY", "BIG5" => "Big5", "EUC_CN" => "GB2312", "EUC_JP" => "EUC-JP", "EUC_KR" => "EUC-KR",
      "EUC_TW" => "EUC-TW", "GB18030" => "GB18030", "GBK" => "GBK", "KOI8R" => "KOI8-R", "KOI8U" => "KOI8-U", "SJIS" => "Windows-31J",
      "UHC" => "CP949", "WIN866" => "IBM866", "WIN874" => "Windows-874", **(1250..1257).to_h { ["WIN#{it}", "Windows-#{it}"] },
      **(5..8).to_h { ["ISO_8859_#{it}", "ISO-8859-#{it}"] },
      **[1, 2, 3, 4, 9, 10, 13, 14, 15, 16].each.with_index(1).to_h { |part, number| ["LATIN#{number}", "ISO-8859-#{part}"] }
    }.freeze
    private_constant :ENCODINGS

    def internal_encoding = session.encoding
    def external_encoding = Encoding.find(ENCODINGS.fetch(parameter_status("server_encoding"), "BINARY"))
    def get_client_encoding = encoding_name(internal_encoding.name).dup

    def set_client_encoding(name)
      Primitive.check_frozen(self)
      known = encoding_name(Primitive.to_str(name))
      raise Error.new(%(invalid value for parameter "client_encoding": "#{name}"), connection: self) unless known

      exec("SET client_encoding TO 'UTF8'") unless Settings.utf8?(session.parameters["client_encoding"])
      session.encoding = Encoding.find(ENCODINGS[known])
      nil
    end
    alias client_encoding= set_client_encoding

    def internal_encoding=(encoding)
      set_client_encoding(encoding.nil? ? "SQL_ASCII" : Encoding === encoding ? encoding.name : encoding)
    end

    def set_default_encoding
      Primitive.check_frozen(self)
      wanted = Encoding.default_internal or return
      return warn("Failed to set the default_internal encoding to #{wanted}") unless encoding_name(wanted.name)

      wanted.tap { self.internal_encoding = it }
    end

    private

    # PostgreSQL's name for what either it or Ruby calls `name`.
    def encoding_name(name)
      return "UTF8" if Settings.utf8?(name)

      plain = ->(text) { text.upcase.delete("^A-Z0-9") }
      ENCODINGS.find { |own, ruby| [own, *Encoding.find(ruby).names].any? { plain.call(it) == plain.call(name) } }&.first
    end

    # Bytes are taken to be in the connection's encoding.
    def text(value)
      return value if String === value && value.encoding == Encoding::UTF_8

      value = Primitive.to_str(value)
      Primitive.database_text(value.encoding == Encoding::BINARY ? value.dup.force_encoding(internal_encoding) : value)
    end

    def export(text) = Primitive.pg_export(text, internal_encoding)
  end
end

class << Primitive
  # The server's text in the encoding that the program has asked for.
  def pg_export(text, encoding)
    pg_text_in(text, encoding)
  rescue EncodingError => error
    raise PG::UntranslatableCharacter, error.message
  end

  # Bytes are neither converted nor the result of a conversion.
  def pg_text_in(text, encoding)
    return text if text.encoding == encoding

    encoding == Encoding::BINARY || text.encoding == Encoding::BINARY ? text.dup.force_encoding(encoding) : text.encode(encoding)
  end
end
