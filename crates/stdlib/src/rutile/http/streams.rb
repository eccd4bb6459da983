module Rutile::HTTP
  # The `rack.input` of every request that has no body.
  class EmptyInput
    def gets = nil
    def each = block_given? ? self : to_enum
    def size = 0
    def eof? = true
    def rewind = 0
    def close = nil
    def binmode = self
    def external_encoding = Encoding::BINARY

    def read(length = nil, buffer = nil)
      text = buffer ? buffer.clear : String.new
      text if length.nil? || length == 0
    end
  end

  # What a streaming body is called with. It reads the request's body and writes the response's, until it is closed.
  class Stream
    def initialize(exchange, input)
      @exchange = exchange
      @input = input
      # Several threads may write, and a long text is sent in pieces.
      @lock = Thread::Mutex.new
      @ending = Thread::Queue.new
    end

    def read(...) = (@input or raise IOError, "not opened for reading").read(...)

    def write(*texts)
      texts = texts.map { |text| Primitive.to_s(text) }
      writing { |exchange| texts.each { |text| exchange.write(text) } }
      texts.sum(&:bytesize)
    end

    def <<(text) = write(text).then { self }
    def flush = writing(&:flush).then { self }
    def closed? = @input.nil? && @exchange.nil?
    def close = close_read || close_write
    def close_read = @input = nil

    # Like a socket's, it does not mind that the client has gone.
    def close_write
      @lock.synchronize do
        @exchange&.finish
        nil
      rescue SystemCallError
        nil
      ensure
        abandon
      end
    end

    private

    def writing
      @lock.synchronize do
        @has_written = true
        yield @exchange || raise(IOError, "not opened for writing")
      rescue SystemCallError
        @ending.close
        raise
      end
    end

    def writable? = !@exchange.nil?
    def send_head = @lock.synchronize { @exchange&.flush }

    # Gives :ended, or after the time whether it was :active or :silent.
    def await(seconds)
      @has_written = false
      @ending.pop(timeout: seconds)
      return :ended if @ending.closed?

      @has_written ? :active : :silent
    end

    def abandon
      @exchange = nil
      @ending.close
    end
  end
end
