module Mysql2
  # A column's type as SQL would spell it, from what the protocol tells of it.
  module FieldTypes
    PLAIN = { 6 => "null", 7 => "timestamp", 10 => "date", 11 => "time", 12 => "datetime", 14 => "date", 245 => "json", 247 => "enum",
              248 => "set", 255 => "geometry" }.freeze
    SIZED = { 1 => "tinyint", 2 => "smallint", 3 => "int", 8 => "bigint", 9 => "mediumint", 13 => "year", 16 => "bit" }.freeze
    BLOB_PREFIXES = { 0xff => "tiny", 0xffff => "", 0xffffff => "medium" }.freeze
    ENUM_FLAG = 0x100
    SET_FLAG = 0x800

    # `width` is the most bytes that a character of the results can take, and nil for a binary column.
    def self.describe(type, flags, length, decimals, width)
      characters = length / (width || 1)
      case type
      when *PLAIN.keys then PLAIN[type].dup
      when *SIZED.keys then "#{SIZED[type]}(#{length})"
      when 4, 5 then "#{type == 4 ? "float" : "double"}(#{length},#{decimals})"
      when 0, 246 then "decimal(#{length - (decimals > 0 ? 2 : 1)},#{decimals})"
      when 249..252 then "#{BLOB_PREFIXES.find { |most, _| characters <= most }&.last || "long"}#{width ? "text" : "blob"}"
      when 15, 253, 254
        return flags.anybits?(ENUM_FLAG) ? +"enum" : +"set" if flags.anybits?(ENUM_FLAG | SET_FLAG)

        "#{"var" unless type == 254}#{width ? "char" : "binary"}(#{characters})"
      else +"unknown"
      end
    end
  end
  private_constant :FieldTypes
end
