module Zlib
  class GzipReader < GzipFile
    include Enumerable

    def self.open(path, **options, &block) = wrap(File.open(path, "rb"), **options, &block)

    # Reads every member of a file.
    def self.zcat(io, options = {}, &block)
      texts = []
      loop do
        reader = new(io, **options)
        block ? reader.each(&block) : texts << reader.read
        io.pos -= reader.unused.to_s.bytesize
        reader.finish
        break if io.eof?
      end
      texts.join unless block
    end

    def initialize(io, options = {})
      attach(io, options)
      start
    end

    def lineno = to_io && @lineno

    def lineno=(number)
      @lineno = Primitive.to_long(number)
    end

    def total_in = to_io && @stream.total_in
    def total_out = to_io && @stream.total_out
    def pos = total_out - @plain.bytesize
    alias tell pos
    def eof? = to_io && !fill(1)
    alias eof eof?
    def unused = (@raw.dup if to_io && @checked && !@raw.empty?)

    def rewind
      to_io.seek(-@bytes_read, IO::SEEK_CUR)
      start
      0
    end

    def read(length = nil, buffer = nil)
      if length.nil?
        fill(Float::INFINITY)
        text = decode(take(@plain.bytesize))
      else
        length = checked_length(length)
        fill(length)
        text = take(length) unless @plain.empty? && length > 0
      end
      buffer&.replace(text || "")
      text && (buffer || text)
    end

    def readpartial(length, buffer = nil)
      length = checked_length(length)
      raise EOFError, "end of file reached" if length > 0 && eof?

      buffer ? buffer.replace(take(length)) : take(length)
    end

    def getbyte = read(1)&.getbyte(0)
    def getc = (decode(take(character_end(1))) unless eof?)
    def readbyte = getbyte || raise(EOFError, "end of file reached")
    def readchar = getc || raise(EOFError, "end of file reached")
    def readline(...) = gets(...) || raise(EOFError, "end of file reached")
    def ungetbyte(byte) = ungetc(String === byte ? byte.byteslice(0) : (Primitive.to_int(byte) & 255).chr)

    def ungetc(text)
      return ungetbyte(text) if Integer === text

      @plain.prepend(Primitive.to_str(text).b) if to_io
      nil
    end

    def gets(*arguments, chomp: false) = next_line(*line_settings(*arguments), chomp).tap { |line| Primitive.set_last_line(line) }
    def readlines(...) = each(...).to_a

    def each(*arguments, chomp: false)
      return enum_for(:each, *arguments, chomp: chomp) unless block_given?

      separator, limit = line_settings(*arguments)
      raise ArgumentError, "invalid limit: 0 for each_line" if limit == 0

      is_plain = separator && !separator.empty? && Float === limit && !chomp && !@internal_encoding
      while (line = (is_plain && inner_line(separator)) || next_line(separator, limit, chomp))
        yield line
      end
      self
    end
    alias each_line each

    def each_byte
      return enum_for(:each_byte) unless block_given?

      yield getbyte until eof?
    end

    def each_char
      return enum_for(:each_char) unless block_given?

      yield getc until eof?
    end

    private

    def start
      @stream = Inflate.new(-MAX_WBITS)
      @raw = "".b
      @plain = "".b
      @lineno = @crc = @bytes_read = 0
      @checked = false
      read_header
    end

    def checked_length(length)
      length = Primitive.to_long(length)
      length < 0 ? raise(ArgumentError, "negative length #{length} given") : length
    end

    def read_raw
      piece = @io.respond_to?(:readpartial) ? @io.readpartial(2048) : @io.read(2048)
      return if piece.nil? || piece.empty?

      @bytes_read += piece.bytesize
      @raw << piece.b
    rescue EOFError
      nil
    end

    def take_raw(length, error = GzipFile::Error, message = "not in gzip format")
      nil while @raw.bytesize < length && (read_raw || refuse(error, message))
      @raw.slice!(0, length)
    end

    def refuse(error_class, message)
      error = error_class.new(message)
      Primitive.set_ivar(error, :input, @raw.dup) unless @raw.empty?
      raise error
    end

    def take_raw_text
      text = "".b
      text << @raw.slice!(0..) << take_raw(1) until text.end_with?("\0") || @raw.include?("\0")
      (text.end_with?("\0") ? text : text << take_raw(@raw.index("\0") + 1)).chop
    end

    def read_header
      nil while @raw.bytesize < 10 && read_raw
      refuse(GzipFile::Error, "not in gzip format") unless @raw.start_with?("\x1f\x8b".b)
      method, flags, @mtime, effort, @os_code = take_raw(10).unpack("x2C2VC2")
      raise GzipFile::Error, "unsupported compression method" unless method == 8
      raise GzipFile::Error, format("unknown flags 0x%02x", flags) if flags >= 32

      @level = { 4 => BEST_SPEED, 2 => BEST_COMPRESSION }.fetch(effort, 6)
      take_raw(take_raw(2).unpack1("v")) if flags.anybits?(HAS_EXTRA)
      @orig_name = take_raw_text if flags.anybits?(HAS_NAME)
      @comment = take_raw_text if flags.anybits?(HAS_COMMENT)
      take_raw(2) if flags.anybits?(HAS_HEADER_CRC)
    end

    # Decompresses until `length` bytes are at hand, and says whether they are.
    def fill(length)
      to_io
      return true if length > 0 && @plain.bytesize >= length

      until @plain.bytesize >= length || @stream.finished?
        raise GzipFile::Error, "unexpected end of file" if @raw.empty? && !read_raw

        piece = @stream.inflate(@raw)
        @raw = @stream.flush_next_out
        @crc = Zlib.crc32(piece, @crc)
        @plain << piece
        Primitive.interrupt_point
      end
      conclude
      @plain.bytesize >= length
    end

    def take(length)
      bytes = @plain.slice!(0, length)
      conclude if @plain.empty?
      bytes
    end

    # Checks the footer once everything before it has been taken.
    def conclude
      return if @checked || !@stream.finished? || !@plain.empty?

      @checked = true
      crc, length = take_raw(8, NoFooter, "footer is not found").unpack("V2")
      raise CRCError, "invalid compressed data -- crc error" unless crc == @crc
      raise LengthError, "invalid compressed data -- length error" unless length == @stream.total_out & 0xffffffff
    end

    def decode(bytes)
      bytes.force_encoding(@external_encoding)
      @internal_encoding ? bytes.encode(@internal_encoding, **@conversion) : bytes
    end

    # The first boundary between characters at or after `length`.
    def character_end(length)
      fill(length + 3)
      (length..length + 3).find { |size| @plain.byteslice(0, size).force_encoding(@external_encoding).valid_encoding? } ||
        length
    end

    def line_settings(separator = $/, limit = (no_limit = true; nil))
      separator, limit = $/, separator if no_limit && !separator.nil? && !Primitive.try_str(separator)
      limit &&= Primitive.to_long(limit)
      [separator && Primitive.to_str(separator).b, limit && limit >= 0 ? limit : Float::INFINITY]
    end

    def skip_newlines = (take(1) while fill(1) && @plain.start_with?("\n"))

    def line_length(separator, limit)
      searched = 0
      until (found = separator && @plain.index(separator, searched)) || @plain.bytesize >= limit
        searched = [@plain.bytesize - separator.to_s.bytesize, 0].max
        break unless fill(@plain.bytesize + 1)
      end
      length = found ? found + separator.bytesize : @plain.bytesize
      length >= limit ? character_end(limit) : length
    end

    def inner_line(separator)
      line = @io && Primitive.zlib_take_line(@plain, separator, @external_encoding) or return
      @lineno += 1
      line
    end

    def next_line(separator, limit, chomp)
      return decode("".b) if limit == 0

      by_paragraph = separator&.empty?
      line = separator && !by_paragraph && Float === limit && to_io && Primitive.zlib_take_line(@plain, separator, Encoding::BINARY)
      return finish_line(line, separator, chomp) if line

      separator = "\n\n" if by_paragraph
      skip_newlines if by_paragraph
      return if eof?

      line = take(line_length(separator, limit))
      skip_newlines if by_paragraph
      finish_line(line, separator, chomp)
    end

    def finish_line(line, separator, chomp)
      @lineno += 1
      decode(chomp ? line.chomp(separator || "\n") : line)
    end
  end
end
