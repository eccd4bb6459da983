# ARGF: the files named in ARGV, or else standard input, as one stream.
class << Primitive
  class Argf
    include Enumerable

    def self.name = "ARGF.class"
    def self.to_s = name
    def self.inspect = name

    attr_reader :lineno

    def initialize(*names)
      @names = names
      @lineno = 0
    end

    def initialize_copy(_other)
      @names = argv.dup
      @file = @file.dup if @reading && !@standard
    end

    def argv = @names || ARGV
    def to_s = "ARGF"
    alias inspect to_s
    def file = Primitive.argf_current(self) || @file
    alias to_io file
    def filename = file.equal?($stdin) ? "-" : file.path
    alias path filename
    def closed? = file.closed?
    def binmode? = @binmode == true
    def fileno = Primitive.argf_stream(self, "").fileno
    alias to_i fileno
    def pos = Primitive.argf_stream(self, " to tell").pos
    alias tell pos
    def seek(offset, whence = IO::SEEK_SET) = Primitive.argf_stream(self, " to seek").seek(offset, whence)
    def eof? = (Primitive.argf_current(self) or raise IOError, "closed stream").eof?
    alias eof eof?
    def external_encoding = @encodings&.first || Encoding.default_external
    def internal_encoding = @encodings ? @encodings.last : @file ? @file.internal_encoding : Encoding.default_external
    def getc = Primitive.argf_next(self, &:getc)
    def getbyte = Primitive.argf_next(self, &:getbyte)
    def readchar = getc || raise(EOFError, "end of file reached")
    def readbyte = getbyte || raise(EOFError, "end of file reached")
    def readline(...) = gets(...) || raise(EOFError, "end of file reached")

    def readlines(*arguments, **options)
      lines = []
      Primitive.argf_each_line(self, :readlines, arguments, options) { |line| lines << line }
      lines
    end
    alias to_a readlines
    def readpartial(length, buffer = nil) = Primitive.argf_partial(self, buffer) { |io| io.readpartial(length, buffer) }

    def read_nonblock(length, buffer = nil, exception: true)
      Primitive.argf_partial(self, buffer) { |io| io.read_nonblock(length, buffer, exception:) or raise EOFError }
    rescue EOFError
      raise if exception
    end

    def lineno=(number)
      @lineno = Primitive.to_c_int(number)
      Primitive.set_counter(:last_line_number, @lineno) if equal?(ARGF)
    end

    def pos=(offset)
      Primitive.argf_stream(self, " to set position").pos = offset
    end

    def rewind
      io = Primitive.argf_stream(self, " to rewind")
      @lineno -= io.lineno
      io.rewind
    end

    def binmode
      @binmode = true
      @file.binmode if @reading
      self
    end

    def set_encoding(...)
      io = Primitive.argf_stream(self, " to set encoding").set_encoding(...)
      @encodings = [io.external_encoding, io.internal_encoding]
      self
    end

    def skip
      @file.close if @reading && !@file.equal?($stdin)
      Primitive.argf_end_edit(self, nil) if @output
      @reading = false
      self
    end

    def close
      Primitive.argf_current(self)
      skip
      @lineno = 0 if argv.empty?
      self
    end

    def gets(*arguments, **options)
      line = Primitive.argf_next(self) { |io| io.gets(*arguments, **options) }
      self.lineno += 1 if line
      Primitive.set_last_line(line)
      line
    end

    def read(length = nil, buffer = nil)
      result = buffer&.clear
      while (io = Primitive.argf_current(self))
        part = io.read(length && (length - (result&.bytesize || 0)))
        result = result ? result << part : part if part
        break if length && result&.bytesize == length

        skip
        break if argv.empty?
      end
      result
    end

    def each_line(*arguments, **options, &block)
      return Primitive.enumerator(self, :each_line, *arguments, **options) unless block_given?

      Primitive.argf_each_line(self, :each_line, arguments, options, &block)
      self
    end
    alias each each_line

    def each_byte(&block) = Primitive.argf_each(self, :each_byte, :getbyte, &block)
    def each_char(&block) = Primitive.argf_each(self, :each_char, :getc, &block)

    def each_codepoint
      block_given? ? each_char { |character| yield character.ord } : Primitive.enumerator(self, :each_codepoint)
    end
  end
end

ARGF = Primitive.allocate(Primitive::Argf)
Primitive.set_ivar(ARGF, :lineno, 0)

class << Primitive
  def argf = ARGF
  def argf_filename = ARGF.filename

  # The stream being read, opening the next one if need be; nil when all have been read.
  def argf_current(argf)
    previous = Primitive.ivar(argf, :file)
    return Primitive.ivar(argf, :standard) ? $stdin : previous if Primitive.ivar(argf, :reading)
    return if argf.argv.empty? && previous && !Primitive.ivar(argf, :standard)

    name = argf.argv.empty? ? "-" : Primitive.to_path(argf.argv.shift)
    io = name == "-" ? $stdin : File.new(name)
    if argf.inplace_mode
      name == "-" ? Primitive.warn("Can't do inplace edit for stdio; skipping") : argf_begin_edit(argf, io)
    end
    io.binmode if argf.binmode?
    Primitive.ivar(argf, :encodings)&.then { |encodings| io.set_encoding(*encodings) }
    { file: io, reading: true, standard: name == "-" }.each_pair do |field, value|
      Primitive.set_ivar(argf, field, value)
    end
    io
  end

  def argf_stream(argf, purpose) = argf_current(argf) || raise(ArgumentError, "no stream#{purpose}")

  # The block's first true result, moving on to the next file after each nil.
  def argf_next(argf)
    while (io = argf_current(argf))
      result = yield io
      return result if result

      argf.skip
      return if argf.argv.empty?
    end
  end

  def argf_each_line(argf, name, arguments, options)
    raise ArgumentError, "invalid limit: 0 for #{name}" if io_line_arguments(arguments).last == 0

    while (line = argf_next(argf) { |io| io.gets(*arguments, **options) })
      argf.lineno += 1
      yield line
    end
  end

  def argf_partial(argf, buffer)
    buffer&.clear
    yield argf_current(argf) || raise(EOFError, "end of file reached")
  rescue EOFError
    argf.skip
    argf.argv.empty? ? raise : buffer || +""
  end

  def argf_each(argf, name, reader)
    return Primitive.enumerator(argf, name) unless block_given?

    while (item = argf_next(argf, &reader))
      yield item
    end
    argf
  end
end

Primitive.define_global(:$<, :argf, nil)
Primitive.define_global(:$FILENAME, :argf_filename, nil)

module Kernel
  module_function

  def gets(...) = ARGF.gets(...)
  def readline(...) = ARGF.readline(...)
  def readlines(...) = ARGF.readlines(...)
end
