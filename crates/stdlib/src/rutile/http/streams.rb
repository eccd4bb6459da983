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

  # What a streaming body is called with. It reads the request's body and writes the response's.
  class Stream
    def initialize(connection, input)
      @connection = connection
      @input = input
      # Several threads may write, and a long text is sent in pieces.
      @lock = Thread::Mutex.new
    end

    def read(...) = (@input or raise IOError, "not opened for reading").read(...)

    def write(*texts)
      texts = texts.map { |text| Primitive.to_s(text) }
      writing { texts.each { |text| @connection.write(text) } }
      texts.sum(&:bytesize)
    end

    def <<(text) = write(text).then { self }
    def flush = writing { @connection.flush }.then { self }
    def closed? = @input.nil? && @connection.nil?
    def close = close_read || close_write
    def close_read = @input = nil

    def close_write
      @lock.synchronize do
        @connection&.end_response
        @connection = nil
      end
    end

    private

    def writing
      @lock.synchronize { @connection ? yield : raise(IOError, "not opened for writing") }
    end

    # A thread that kept the stream must not write into the next response.
    def abandon = @connection = nil
  end
end
