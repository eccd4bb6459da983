module Mysql2
  # The character set of a connection's results. What is sent is always UTF-8, in which escaping is safe.
  class Charset
    # The Ruby encoding of each, and the most bytes that a character takes.
    ALL = {
      "utf8mb4" => ["UTF-8", 4], "ascii" => ["US-ASCII", 1], "binary" => ["BINARY", 1], "latin1" => ["ISO-8859-1", 1],
      "latin2" => ["ISO-8859-2", 1], "latin5" => ["ISO-8859-9", 1], "latin7" => ["ISO-8859-13", 1], "greek" => ["ISO-8859-7", 1],
      "hebrew" => ["ISO-8859-8", 1], "cp1250" => ["Windows-1250", 1], "cp1251" => ["Windows-1251", 1], "cp1256" => ["Windows-1256", 1],
      "cp1257" => ["Windows-1257", 1], "cp850" => ["CP850", 1], "cp852" => ["CP852", 1], "cp866" => ["IBM866", 1], "koi8r" => ["KOI8-R", 1],
      "koi8u" => ["KOI8-U", 1], "tis620" => ["TIS-620", 1], "big5" => ["Big5", 2], "gbk" => ["GBK", 2], "gb2312" => ["GB2312", 2],
      "euckr" => ["EUC-KR", 2], "sjis" => ["Shift_JIS", 2], "cp932" => ["Windows-31J", 2], "ujis" => ["eucJP-ms", 3], "eucjpms" => ["eucJP-ms", 3]
    }.freeze

    attr_reader :name, :encoding, :width

    def initialize(name)
      @name = Primitive.to_str(name).downcase.sub(/\Autf8(mb3)?\z/, "utf8mb4")
      encoding, @width = ALL[@name] || raise(Error, "Unsupported charset: #{name.inspect}")
      @encoding = Encoding.find(encoding)
    end

    def plain? = @encoding == Encoding::UTF_8 && [nil, @encoding].include?(Encoding.default_internal)

    # A copy of what the server sent, in the encoding that the program wants.
    def text(bytes) = Primitive.database_export(bytes.dup.force_encoding(@encoding))
  end
  private_constant :Charset
end
