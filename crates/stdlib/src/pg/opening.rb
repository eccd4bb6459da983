module PG
  # A login that its caller moves on step by step. It runs in a fiber, which pauses wherever it would wait.
  class Opening
    include Constants

    Link = Rutile::DatabaseLink

    attr_reader :io, :link, :status, :login, :error_message

    def initialize(settings)
      @status = CONNECTION_STARTED
      @error_message = ""
      @fiber = Fiber.new(blocking: true) { log_in(settings) }
      poll
    end

    def poll
      return @fiber.resume unless @login || @status == CONNECTION_BAD

      @login ? PGRES_POLLING_OK : PGRES_POLLING_FAILED
    end

    def dial(host, port)
      failures = Addrinfo.getaddrinfo(host, port, nil, :STREAM).map do |address|
        return Link.over_tcp(connect(address))
      rescue SystemCallError => error
        @io&.close
        error
      end
      raise failures.last
    end

    def adopt(link)
      @link = link
      @status = CONNECTION_AWAITING_RESPONSE
      link.waiter = ->(events) { pause(link.io, events.anybits?(IO::WRITABLE) ? PGRES_POLLING_WRITING : PGRES_POLLING_READING) }
    end

    def consume_input
      raise Link::Broken, "connection not open" if @status == CONNECTION_BAD

      Primitive.link_exchange(@link.wire) if @link
    rescue Link::Broken => error
      close(error.message)
      raise
    end

    def close(message = "")
      @status = CONNECTION_BAD
      @error_message = message
      @link&.close
      @io&.close
    end

    private

    def log_in(settings)
      @login = Login.first_working(settings, self)
      @link.waiter = nil
      PGRES_POLLING_OK
    rescue ConnectionBad => error
      close(error.message)
      PGRES_POLLING_FAILED
    end

    def pause(io, need)
      @io = io
      Fiber.yield(need)
      true
    end

    def connect(address)
      @status = CONNECTION_STARTED
      socket = @io = Socket.new(address.afamily, :STREAM)
      socket.connect_nonblock(address, exception: false)
      nil until pause(socket, PGRES_POLLING_WRITING) && socket.wait_writable(0)
      errno = socket.getsockopt(:SOCKET, :ERROR).int
      raise SystemCallError.new("connect(2)", errno) unless errno == 0

      @status = CONNECTION_MADE
      pause(socket, PGRES_POLLING_WRITING) && socket
    end
  end
  private_constant :Opening
end
