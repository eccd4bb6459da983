module Zlib
  # One member of a gzip file (RFC 1952), on any object that reads or writes.
  class GzipFile
    class Error < Zlib::Error
      attr_reader :input
    end

    class NoFooter < Error; end
    class CRCError < Error; end
    class LengthError < Error; end

    HAS_HEADER_CRC = 2
    HAS_EXTRA = 4
    HAS_NAME = 8
    HAS_COMMENT = 16
    private_constant :HAS_HEADER_CRC, :HAS_EXTRA, :HAS_NAME, :HAS_COMMENT

    def self.wrap(*arguments, **options)
      file = new(*arguments, **options)
      return file unless block_given?

      begin
        yield file
      ensure
        file.close unless file.closed?
      end
    end

    def to_io = @io || raise(Error, "closed gzip stream")
    def closed? = @io.nil?
    def crc = to_io && @crc
    def level = to_io && @level
    def os_code = to_io && @os_code
    def mtime = to_io && Time.at(@mtime || 0)
    def orig_name = to_io && @orig_name.dup
    def comment = to_io && @comment.dup
    def external_encoding = @external_encoding
    def sync = to_io && @sync

    def sync=(flag)
      @sync = flag ? true : false
    end

    def finish
      io = to_io
      begin
        conclude
      ensure
        @io = nil
      end
      io
    end

    def close
      io = to_io
      begin
        finish
      ensure
        io.close if io.respond_to?(:close)
      end
    end

    private

    def attach(io, options)
      @io = io
      @crc = 0
      @sync = false
      external, internal = options[:encoding].to_s.split(":")
      @external_encoding = Encoding.find(options[:external_encoding] || external || Encoding.default_external)
      @internal_encoding = options[:internal_encoding] || internal
      @conversion = options.except(:encoding, :external_encoding, :internal_encoding)
      define_singleton_method(:path) { io.path } if io.respond_to?(:path)
    end
  end

  class GzipWriter < GzipFile
    # Short writes are gathered up to this size.
    PIECE = 8192
    private_constant :PIECE

    def self.open(path, *arguments, **options, &block) = wrap(File.open(path, "wb"), *arguments, **options, &block)

    def initialize(io, level = nil, strategy = nil, **options)
      @stream = Deflate.new(level, -MAX_WBITS, nil, strategy)
      @level = level || DEFAULT_COMPRESSION
      @os_code = OS_CODE
      @pending = "".b
      attach(io, options)
    end

    def mtime=(time)
      check_header_unwritten
      @mtime = Integer(time)
    end

    def orig_name=(name)
      @orig_name = header_text(name)
    end

    def comment=(text)
      @comment = header_text(text)
    end

    def crc = to_io && Zlib.crc32(@pending, @crc)
    def pos = to_io && (@stream.total_in + @pending.bytesize)
    alias tell pos
    alias total_in pos
    def total_out = to_io && @stream.total_out

    def write(*values) = values.size == 1 ? gather(values[0]) : values.sum { |value| gather(value) }
    def <<(value) = write(value) && self
    def print(*values) = write(*values) && nil
    def printf(template, *values) = write(format(template, *values)) && nil
    def putc(value) = write(String === value ? value[0] : (Primitive.to_int(value) & 255).chr) && value

    def puts(*values)
      line = values[0]
      is_plain = values.size == 1 && String === line && @io && @has_header && !@sync && !@internal_encoding
      return Primitive.io_put_lines(self, values) unless is_plain && Primitive.builtin_method?(self, :write)

      emit(compress(NO_FLUSH)) if Primitive.zlib_append_line(@pending, line) >= PIECE
      nil
    end

    def flush(flush = SYNC_FLUSH)
      emit(to_io && (compress(NO_FLUSH) << @stream.flush(flush)))
      @io.flush if @io.respond_to?(:flush)
      self
    end

    private

    def gather(value)
      text = Primitive.to_s(value)
      text = text.encode(@external_encoding) if @internal_encoding && @external_encoding != Encoding::BINARY
      to_io
      @pending.append_as_bytes(text)
      emit(compress(@sync ? SYNC_FLUSH : NO_FLUSH)) if @sync || !@has_header || @pending.bytesize >= PIECE
      text.bytesize
    end

    def check_header_unwritten = (raise GzipFile::Error, "header is already written" if to_io && @has_header)

    def header_text(text)
      check_header_unwritten
      text = Primitive.to_str(text)
      text.byteslice(0, text.b.index("\0") || text.bytesize)
    end

    def header
      @has_header = true
      flags = (@orig_name ? HAS_NAME : 0) | (@comment ? HAS_COMMENT : 0)
      effort = Primitive.zlib_effort(@level)
      texts = [@orig_name, @comment].compact
      [0x1f, 0x8b, 8, flags, @mtime ||= Time.now.to_i, effort, @os_code, *texts].pack("C4VC2#{'Z*' * texts.size}")
    end

    def compress(flush)
      text = @pending
      @pending = "".b
      @crc = Primitive.zlib_crc32(text, @crc)
      @stream.deflate(text, flush)
    end

    def emit(bytes)
      bytes = header + bytes unless @has_header
      @io.write(bytes) unless bytes.empty?
    end

    def conclude = emit(compress(NO_FLUSH) + @stream.finish + [@crc, @stream.total_in].pack("V2"))
  end
end
