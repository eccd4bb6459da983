module PG
  # Putting text into SQL. Bound parameters need none of this.
  class Connection
    class << self
      def escape_string(text) = Primitive.pg_sql_text(text).gsub(/['\\]/, '\0\0')
      alias escape escape_string

      def quote_ident(name) = Array(name).map { %("#{Primitive.pg_sql_text(it).gsub('"', '""')}") }.join(".")
      def escape_bytea(bytes) = "\\\\x#{Primitive.to_str(bytes).unpack1("H*")}"

      def unescape_bytea(text)
        text = Primitive.to_str(text).b
        return [text.byteslice(2..)].pack("H*") if text.start_with?("\\x")

        text.gsub(/\\(?:\\|[0-3][0-7][0-7])/) { it == "\\\\" ? "\\" : it[1, 3].to_i(8).chr }
      end
    end

    def escape_string(text) = plain_backslashes? ? Primitive.pg_sql_text(text).gsub("'", "''") : Connection.escape_string(text)
    alias escape escape_string

    def escape_literal(text) = Connection.escape_string(text).then { it.include?("\\") ? " E'#{it}'" : "'#{it}'" }
    def escape_identifier(name) = Connection.quote_ident(Primitive.to_str(name))
    def quote_ident(name) = Connection.quote_ident(name)
    def escape_bytea(bytes) = Connection.escape_bytea(bytes).then { plain_backslashes? ? it[1..] : it }
    def unescape_bytea(text) = Connection.unescape_bytea(text)

    private

    def plain_backslashes? = parameter_status("standard_conforming_strings") == "on"
  end
end

class << Primitive
  def pg_sql_text(text)
    text = Primitive.database_text(text)
    raise ArgumentError, "invalid byte sequence in UTF-8" unless text.valid_encoding?
    raise ArgumentError, "string contains null byte" if text.include?("\0")

    text
  end
end
