# Reading from a StringIO.
class StringIO
  def sysread(length = nil, buffer = nil) = read(length, buffer) || raise(EOFError, "end of file reached")
  alias readpartial sysread

  def read_nonblock(length, buffer = nil, exception: true)
    read(length, buffer) || (raise EOFError, "end of file reached" if exception)
  end

  def pread(length, offset, buffer = nil)
    length = Primitive.io_length(length, "negative string size (or size too big): #{length}")
    offset = Primitive.to_long(offset)
    return buffer || +"" if length == 0
    raise Errno::EINVAL, "pread: Invalid offset argument: #{offset}" if offset < 0
    raise EOFError, "end of file reached" if offset >= Primitive.stringio_reader(self).size

    Primitive.io_deliver(string.byteslice(offset, length).b, buffer && Primitive.io_out_buffer(buffer))
  end

  def readbyte = getbyte || raise(EOFError, "end of file reached")
  def readchar = getc || raise(EOFError, "end of file reached")
  def readline(*arguments, **options) = gets(*arguments, **options) || raise(EOFError, "end of file reached")

  def gets(separator = (default = true; Primitive.record_separator), limit = (no_limit = true; nil), chomp: false, **)
    separator, limit = Primitive.io_line_arguments(no_limit ? [separator] : [separator, limit]) unless default
    line = Primitive.stringio_gets(self, separator, limit, chomp)
    Primitive.set_last_line(line)
    line
  end

  def each_line(*arguments, chomp: false, **, &block)
    return Primitive.enumerator(self, :each_line, *arguments, chomp:) unless block_given?

    Primitive.stringio_each_line(self, arguments, chomp, :each_line, &block)
  end
  alias each each_line

  def readlines(*arguments, chomp: false, **)
    [].tap { |lines| Primitive.stringio_each_line(self, arguments, chomp, :readlines) { |line| lines << line } }
  end

  def each_byte
    return Primitive.enumerator(self, :each_byte) unless block_given?

    yield getbyte until eof?
    self
  end

  def each_char
    return Primitive.enumerator(self, :each_char) unless block_given?

    yield getc until eof?
    self
  end

  def each_codepoint
    return Primitive.enumerator(self, :each_codepoint) unless block_given?

    each_char { |character| yield character.ord }
  end

  def ungetbyte(byte) = Primitive.stringio_unread(self, Primitive.is_a?(byte, Integer) ? (byte & 255).chr : byte)

  def ungetc(character)
    character = character.chr(external_encoding) if Primitive.is_a?(character, Integer)
    Primitive.stringio_unread(self, character && Primitive.stringio_convert(@state, Primitive.to_str(character)))
  end
end

class << Primitive
  def stringio_each_line(io, arguments, chomp, name)
    separator, limit = io_line_arguments(arguments)
    raise ArgumentError, "invalid limit: 0 for #{name}" if limit == 0

    while (line = stringio_gets(io, separator, limit, chomp))
      yield line
    end
    io
  end

  # It ends with all the line breaks of a gap, which may be LF or CRLF.
  def stringio_paragraph(state, limit, chomp)
    paragraph = stringio_take(state, 0)
    gap = []
    until state.position >= state.size || paragraph.bytesize >= (limit || Float::INFINITY)
      start = state.position
      line = stringio_line(state, "\n", limit && (limit - paragraph.bytesize), false)
      ending = ["\r\n", "\n"].find { |bytes| line.b.end_with?(bytes) }
      if line.bytesize != ending&.size
        break state.position = start if gap.size > 1

        gap.clear
      end
      gap << ending.size if ending
      paragraph << line
    end
    chomp && gap.size > 1 ? paragraph.byteslice(0, paragraph.bytesize - gap.sum) : paragraph
  end
end
