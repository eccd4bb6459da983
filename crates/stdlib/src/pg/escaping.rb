module PG
  # Putting text into SQL. Bound parameters need none of this.
  class Connection
    class << self
      # As in libpq, these two suit the server that was last heard from.
      def escape_string(text) = like(text, Primitive.pg_escape(text, Primitive.ivar(Connection, :has_plain_backslashes)))
      def escape_bytea(bytes) = Primitive.pg_escape_bytes(bytes, Primitive.ivar(Connection, :has_plain_backslashes))
      alias escape escape_string

      def quote_ident(name) = like(name, Primitive.pg_identifier(name))

      def unescape_bytea(text)
        text = Primitive.to_str(text).b
        return [text.byteslice(2..)].pack("H*") if text.start_with?("\\x")

        text.gsub(/\\(?:\\|[0-3][0-7][0-7])/) { it == "\\\\" ? "\\" : it[1, 3].to_i(8).chr }
      end

      private

      def like(given, escaped) = String === given && given.encoding.ascii_compatible? ? Primitive.pg_text_in(escaped, given.encoding) : escaped
    end

    def escape_string(value) = export(Primitive.pg_escape(text(value), plain_backslashes?))
    alias escape escape_string

    def escape_literal(value) = export(Primitive.pg_escape(text(value), false).then { it.include?("\\") ? " E'#{it}'" : "'#{it}'" })
    def escape_identifier(name) = quote_ident(text(name))
    def quote_ident(name) = export(Primitive.pg_identifier(name))
    def escape_bytea(bytes) = Primitive.pg_escape_bytes(bytes, plain_backslashes?)
    def unescape_bytea(text) = Connection.unescape_bytea(text)

    private

    def plain_backslashes? = parameter_status("standard_conforming_strings") == "on"
  end
end

class << Primitive
  def pg_escape(text, has_plain_backslashes) = pg_sql_text(text).gsub(has_plain_backslashes ? /'/ : /['\\]/) { it * 2 }
  def pg_identifier(name) = (Array === name ? name : [name]).map { %("#{pg_sql_text(it).gsub('"', '""')}") }.join(".")
  def pg_escape_bytes(bytes, has_plain_backslashes) = "#{"\\" unless has_plain_backslashes}\\x#{to_str(bytes).unpack1("H*")}"

  def pg_sql_text(text)
    text = Primitive.database_text(text)
    raise ArgumentError, "invalid byte sequence in UTF-8" unless text.valid_encoding?
    raise ArgumentError, "string contains null byte" if text.include?("\0")

    text
  end
end
