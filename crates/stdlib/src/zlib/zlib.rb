# Deflate compression, the gzip format, and their checksums.
module Zlib
  VERSION = "3.2.3".freeze
  # The release of zlib whose interface zlib-rs provides.
  ZLIB_VERSION = "1.3.0".freeze

  {
    NO_COMPRESSION: 0, BEST_SPEED: 1, BEST_COMPRESSION: 9, DEFAULT_COMPRESSION: -1,
    DEFAULT_STRATEGY: 0, FILTERED: 1, HUFFMAN_ONLY: 2, RLE: 3, FIXED: 4,
    NO_FLUSH: 0, SYNC_FLUSH: 2, FULL_FLUSH: 3, FINISH: 4,
    MAX_WBITS: 15, DEF_MEM_LEVEL: 8, MAX_MEM_LEVEL: 9, BINARY: 0, ASCII: 1, TEXT: 1, UNKNOWN: 2,
    OS_CODE: 3, OS_MSDOS: 0, OS_AMIGA: 1, OS_VMS: 2, OS_UNIX: 3, OS_VMCMS: 4, OS_ATARI: 5, OS_OS2: 6, OS_MACOS: 7,
    OS_ZSYSTEM: 8, OS_CPM: 9, OS_TOPS20: 10, OS_WIN32: 11, OS_QDOS: 12, OS_RISCOS: 13, OS_UNKNOWN: 255
  }.each { |name, value| const_set(name, value) }

  class Error < StandardError; end
  %i[StreamEnd NeedDict DataError StreamError MemError BufError VersionError InProgressError].each do |name|
    const_set(name, Class.new(Error))
  end

  module_function

  def zlib_version = ZLIB_VERSION.dup
  def crc_table = Primitive.zlib_crc_table
  def crc32(data = nil, start = nil) = Primitive.zlib_checksum(:zlib_crc32, data, start, 0)
  def adler32(data = nil, start = nil) = Primitive.zlib_checksum(:zlib_adler32, data, start, 1)
  def crc32_combine(first, second, length) = Primitive.zlib_crc32_combine(first, second, length)
  def adler32_combine(first, second, length) = Primitive.zlib_adler32_combine(first, second, length)
  def deflate(data, level = nil, &block) = Deflate.deflate(data, level, &block)
  def inflate(data, &block) = Inflate.inflate(data, &block)

  def gzip(data, level: nil, strategy: nil)
    require "stringio"
    writer = GzipWriter.new(StringIO.new("".b), level, strategy)
    writer.mtime = 0
    writer.write(Primitive.to_str(data))
    writer.finish.string
  end

  def gunzip(data)
    require "stringio"
    GzipReader.wrap(StringIO.new(Primitive.to_str(data)), encoding: Encoding::BINARY, &:read)
  end
end

class << Primitive
  def zlib_checksum(function, data, start, initial)
    start = start.nil? ? initial : Primitive.to_int(start)
    raise RangeError, "bignum too big to convert into 'unsigned long'" unless start.between?(-(2**63), (2**64) - 1)
    return initial if data.nil?

    start &= 0xffffffff
    return __send__(function, data, start) unless IO === data

    piece = +""
    start = __send__(function, piece, start) while data.read(65_536, piece)
    start
  end
end

require "zlib/streams"
require "zlib/gzip_file"
require "zlib/gzip_reader"
