# Deflate compression, the gzip format, and their checksums.
Primitive.define_zlib

module Zlib
  VERSION = "3.2.3".freeze
  ZLIB_VERSION = Primitive.zlib_version.freeze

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
  def crc32(data = nil, start = nil) = Primitive.zlib_checksum(data, start, 0) { |piece, sum| Primitive.zlib_crc32(piece, sum) }
  def adler32(data = nil, start = nil) = Primitive.zlib_checksum(data, start, 1) { |piece, sum| Primitive.zlib_adler32(piece, sum) }
  def crc32_combine(first, second, length) = Primitive.zlib_crc32_combine(first, second, length)
  def adler32_combine(first, second, length) = Primitive.zlib_adler32_combine(first, second, length)
  def deflate(data, level = nil, &block) = Deflate.deflate(data, level, &block)
  def inflate(data, &block) = Inflate.inflate(data, &block)

  def gzip(data, level: nil, strategy: nil)
    file = Primitive.zlib_deflate_short(data, level, MAX_WBITS + 16) unless strategy
    file ||= Deflate.new(level, MAX_WBITS + 16, nil, strategy).deflate(Primitive.to_str(data), FINISH)
    file.bytesplice(4, 5, [Time.now.to_i, Primitive.zlib_effort(level)].pack("VC"))
  end

  def gunzip(data)
    data = Primitive.to_str(data)
    Primitive.zlib_inflate_short(data, MAX_WBITS + 16) || Primitive.zlib_inflate_member(data) or begin
      # A reader tells just what is wrong.
      require "stringio"
      GzipReader.wrap(StringIO.new(data), encoding: Encoding::BINARY, &:read)
    end
  end
end

class << Primitive
  # What a gzip header says of the level.
  def zlib_effort(level) = level == Zlib::BEST_SPEED ? 4 : level == Zlib::BEST_COMPRESSION ? 2 : 0

  # Nil unless it is whole and sound.
  def zlib_inflate_member(data)
    stream = Zlib::Inflate.new(Zlib::MAX_WBITS + 16)
    plain = stream.inflate(data)
    plain if stream.finished?
  rescue Zlib::Error
    nil
  end

  def zlib_checksum(data, start, initial)
    start = start.nil? ? initial : Primitive.to_int(start)
    raise RangeError, "bignum too big to convert into 'unsigned long'" if start.bit_length > (start < 0 ? 63 : 64)
    return initial if data.nil?

    start &= 0xffffffff
    return yield(data, start) unless IO === data

    piece = +""
    start = yield(piece, start) while data.read(65_536, piece)
    start
  end
end

require "zlib/streams"
require "zlib/gzip_file"
require "zlib/gzip_reader"
