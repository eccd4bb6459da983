module OpenSSL
  # IO's reading and writing methods, for an SSLSocket. Writes are never held back.
  module Buffering
    include Enumerable

    attr_accessor :sync

    def read(length = nil, buffer = nil)
      length &&= Primitive.io_length(length)
      buffer &&= Primitive.io_out_buffer(buffer)
      nil while (length.nil? || pending < length) && read_more(:wait)
      text = Primitive.io_deliver(take(length || pending), buffer)
      text unless text.empty? && length&.positive?
    end

    def readpartial(length, buffer = nil) = read_some(length, buffer, :wait) || raise(EOFError, "end of file reached")
    alias sysread readpartial

    def read_nonblock(length, buffer = nil, exception: true)
      read_some(length, buffer, exception) || (raise EOFError, "end of file reached" if exception)
    end

    def gets(separator = $/, limit = nil, chomp: false)
      separator, limit = $/, separator if Integer === separator
      limit = nil if limit&.negative?
      separator = separator.b if String === separator
      searched = 0
      until (found = separator && find_in_input(separator, searched)) || (limit && pending >= limit)
        searched = Regexp === separator ? 0 : [pending - separator.to_s.bytesize + 1, 0].max
        break unless read_more(:wait)
      end
      return if pending == 0 && limit != 0

      line = take([found&.last || pending, limit].compact.min)
      chomp && found&.last == line.bytesize ? (separator == "\n" ? line.chomp : line.byteslice(0, found.first)) : line
    end

    def each(separator = $/, **options)
      return enum_for(:each, separator, **options) unless block_given?

      while (line = gets(separator, **options))
        yield line
      end
    end
    alias each_line each

    def each_byte
      while (byte = getbyte)
        yield byte
      end
    end

    def readlines(...) = each(...).to_a
    def readline(...) = gets(...) || raise(EOFError, "end of file reached")
    def getc = read(1)
    def getbyte = read(1)&.ord
    def readchar = getc || raise(EOFError, "end of file reached")
    def readbyte = readchar.ord
    def eof? = pending == 0 && !read_more(:wait)
    alias eof eof?
    def pending = @input.bytesize - @input_start

    def ungetc(character)
      @input = (Integer === character ? character.chr : character).b + take(pending)
      @input_start = 0
      nil
    end

    def write(*texts) = texts.sum { write_all(Primitive.to_s(it)) }
    def syswrite(text) = write_all(Primitive.to_str(text))
    def <<(text) = tap { write(text) }
    def print(*texts) = write(*texts).then { nil }
    def printf(template, *values) = print(format(template, *values))
    def flush = self

    def puts(*lines)
      lines = lines.flatten.map { Primitive.to_s(it).b }
      print(lines.empty? ? "\n" : lines.map { it.end_with?("\n") ? it : "#{it}\n" }.join)
    end

    private

    def read_some(length, buffer, patience)
      length = Primitive.io_length(length)
      buffer &&= Primitive.io_out_buffer(buffer)
      outcome = length == 0 || pending > 0 || read_more(patience)
      return outcome if Symbol === outcome

      text = Primitive.io_deliver(take(length), buffer)
      text if outcome
    end

    # Where the separator starts and ends in what is pending.
    def find_in_input(separator, from)
      start = @input.byteindex(separator, @input_start + from) or return

      stop = Regexp === separator ? Regexp.last_match.byteoffset(0)[1] : start + separator.bytesize
      [start - @input_start, stop - @input_start]
    end

    def take(count)
      text = @input.byteslice(@input_start, count)
      @input_start += text.bytesize
      text
    end

    def keep_input(text)
      @input = @input.byteslice(@input_start..) if @input_start > 0
      @input_start = 0
      @input.empty? ? @input = text : @input << text
    end
  end
end
