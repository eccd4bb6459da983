module Zlib
  # What compression and decompression share: input not yet read, and output not yet taken.
  class ZStream
    CHUNK = 16_384
    private_constant :CHUNK

    def total_in = Primitive.zlib_facts(ready)[0]
    def total_out = Primitive.zlib_facts(ready)[1]
    def adler = Primitive.zlib_facts(ready)[2]
    def avail_in = ready && @input.bytesize
    def finished? = ready && @finished
    alias stream_end? finished?
    def closed? = @stream.nil?
    alias ended? closed?

    # Output has no fixed buffer, so its free space is only a hint.
    def avail_out = ready && @avail_out

    def avail_out=(size)
      @avail_out = Primitive.to_long(size)
    end

    def data_type = Primitive.zlib_facts(ready)[3] ? TEXT : BINARY

    def close
      ready
      @stream = nil
    end
    alias end close

    def reset
      ready
      start
      nil
    end

    def finish(&block)
      run("", FINISH, &block)
      take(&block)
    end

    def flush_next_in = @input.slice!(0..)
    def flush_next_out(&block) = take(&block)

    private

    def initialize_copy(_original) = raise(NotImplementedError, "a #{self.class} cannot be copied")
    def ready = @stream || raise(Error, "stream is not ready")

    def start
      @stream = new_stream or raise StreamError, "stream error"
      @input = "".b
      @output = "".b
      @avail_out = 0
      @finished = false
    end

    # With a block, less than a chunk is kept back until the stream ends.
    def take
      return if block_given? && !@finished

      output = @output
      @output = "".b
      block_given? ? (yield output; nil) : output
    end

    def run(data, flush)
      ready
      data = Primitive.to_str(data).b
      @input = @input.empty? ? data : @input << data
      offset = 0
      until @finished
        offset, status = Primitive.zlib_step(@stream, @input, offset, flush, @output)
        @finished = true == status
        raise(status == "stream error" ? StreamError : DataError, status) if String === status

        supply_dictionary(status) if Integer === status
        yield @output.slice!(0, CHUNK) while block_given? && @output.bytesize >= CHUNK
        break if status.nil?

        Primitive.interrupt_point
      end
      raise BufError, "buffer error" if flush == FINISH && !@finished
    ensure
      @input = @input.byteslice(offset..) || "".b if offset
    end
  end

  class Deflate < ZStream
    def self.deflate(data, level = nil, &block)
      (!block_given? && Primitive.zlib_deflate_short(data, level, MAX_WBITS)) || new(level).deflate(Primitive.to_str(data), FINISH, &block)
    end

    def initialize(level = nil, window_bits = nil, memory_level = nil, strategy = nil)
      @settings = [level || DEFAULT_COMPRESSION, window_bits || MAX_WBITS, memory_level || DEF_MEM_LEVEL, strategy || 0]
      start
    end

    def deflate(data, flush = NO_FLUSH, &block)
      data.nil? ? run("", FINISH, &block) : write(data, flush || NO_FLUSH, &block)
      take(&block)
    end

    def <<(data)
      data.nil? ? run("", FINISH) : write(data, NO_FLUSH)
      self
    end

    def flush(flush = SYNC_FLUSH, &block)
      raise StreamError, "stream error" if finished? && flush != NO_FLUSH && flush != FINISH

      run("", flush, &block) unless flush == NO_FLUSH
      take(&block)
    end

    def set_dictionary(dictionary)
      Primitive.zlib_set_dictionary(ready, dictionary) ? dictionary : raise(StreamError, "stream error")
    end

    private

    def new_stream = Primitive.zlib_deflater(*@settings)

    def write(data, flush, &block)
      raise StreamError, "stream error" if finished? && !Primitive.to_str(data).empty?

      run(data, flush, &block)
    end
  end

  class Inflate < ZStream
    def self.inflate(data, &block)
      plain = !block_given? && Primitive.zlib_inflate_short(data, MAX_WBITS) and return plain

      stream = new
      stream.__send__(:run, data, FINISH, &block)
      stream.flush_next_out(&block)
    end

    def initialize(window_bits = nil)
      @window_bits = window_bits || MAX_WBITS
      @dictionaries = {}
      start
    end

    def inflate(data, buffer: nil, &block)
      buffer &&= Primitive.try_str(buffer) || raise(TypeError, "buffer keyword must be a string")
      if finished?
        @output << Primitive.to_str(data).b unless data.nil?
        output = data.nil? ? take(&block) : "".b
      else
        run(data || "", data.nil? ? FINISH : SYNC_FLUSH, &block)
        output = take(&block)
        pass_through
      end
      buffer && output ? buffer.replace(output) : output
    end

    def <<(data)
      run(data || "", data.nil? ? FINISH : SYNC_FLUSH)
      pass_through
      self
    end

    def add_dictionary(dictionary)
      @dictionaries[Zlib.adler32(dictionary)] = dictionary
      nil
    end

    def set_dictionary(dictionary)
      unless Primitive.zlib_set_dictionary(ready, dictionary)
        raise(*(@wants_dictionary ? [DataError, "data error"] : [StreamError, "stream error"]))
      end

      run("", SYNC_FLUSH) unless @input.empty?
      dictionary
    end

    private

    def new_stream = Primitive.zlib_inflater(@window_bits)

    # What follows the end of the stream is handed on unchanged.
    def pass_through = (@output << flush_next_in if @finished)

    def supply_dictionary(checksum)
      @wants_dictionary = true
      Primitive.zlib_set_dictionary(@stream, @dictionaries.fetch(checksum) { raise NeedDict, "need dictionary" })
    end
  end
end
