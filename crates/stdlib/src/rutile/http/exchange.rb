module Rutile::HTTP
  # One request and its response.
  class Exchange
    def initialize(worker, seat, turn)
      @worker = worker
      @seat = seat
      @turn = turn
      @socket = @spool = nil
      @is_broken = false
    end

    def vacated? = @seat.nil?
    def hijacked? = !@socket.nil?

    def answer
      env = @env = Primitive.http_env(@turn, @worker.template, @worker.address)
      callbacks = furnish(env)
      status, headers, body = @worker.limit_time(self, @turn) { @worker.app.call(env) }
      respond(status, headers, body) unless @socket
    rescue Exception => error # rubocop:disable Lint/RescueException -- no failure of an app may go unanswered
      fail_request(error)
    ensure
      Primitive.http_abandon(@turn)
      conclude(body, callbacks, status, headers, error)
    end

    def hijack
      return @socket if @socket

      flush
      descriptor, unread = checked(Primitive.http_hijack(@turn))
      @socket = (@worker.settings[:tls_cert] || @worker.settings[:socket] ? UNIXSocket : TCPSocket).for_fd(descriptor)
      @socket.ungetbyte(unread) unless unread.empty?
      @worker.lift_limit(self)
      vacate
      @worker.disown
      @env["rack.hijack_io"] = @socket
    end

    def write(text)
      text = Primitive.to_str(text)
      offset = 0
      begin
        Primitive.http_write(@turn, text.byteslice(offset, Primitive::HTTP_PIECE))
        flush
        Primitive.interrupt_point
      end while (offset += Primitive::HTTP_PIECE) < text.bytesize # rubocop:disable Lint/Loop
    end

    def flush
      nil while true == checked(Primitive.http_flush(@turn))
    end

    def finish = checked(Primitive.http_finish(@turn))

    private

    def checked(outcome)
      return outcome unless Integer === outcome && outcome < 0

      @is_broken = true
      Primitive.sys(outcome, "sending the response")
    end

    def vacate
      seat = @seat or return
      @seat = nil
      @worker.vacate(seat)
    end

    # Gives the list of what to call after the response.
    def furnish(env)
      if (input = Primitive.http_take_input(@turn))
        input = String === input ? StringIO.new(input) : (@spool = File.for_fd(input, "r+b")).tap(&:rewind)
        env["CONTENT_LENGTH"] = (env["rack.input"] = input).size.to_s
      end
      env["rack.hijack"] = Hijack.new(self)
      env["rack.early_hints"] = EarlyHints.new(@turn) if @worker.gives_hints?
      env["rack.response_finished"] = []
    end

    def respond(status, headers, body)
      headers = Primitive.to_hash(headers)
      if (protocol = headers["rack.protocol"])
        upgrade(protocol, headers, body)
      elsif (taker = headers["rack.hijack"] || (body if 101 == status && streaming?(body)))
        hand_over(status, headers, taker)
      elsif Array === body || !send_file(status, headers, body)
        send_body(status, headers, !(Array === body) && body.respond_to?(:to_ary) ? gather(body) : body)
      end
    end

    def streaming?(body) = !body.respond_to?(:each) && body.respond_to?(:call)

    # Unlike `to_ary`, this does not close the body, which can wait until the client has its response.
    def gather(body)
      pieces = []
      body.each { pieces << it }
      pieces
    end

    def upgrade(protocol, headers, body)
      unless @env["rack.protocol"]&.any? { it.casecmp?(protocol) }
        raise ArgumentError, "the client has not offered the protocol #{protocol.inspect}"
      end

      taker = headers["rack.hijack"] || (streaming?(body) ? body : ->(socket) { pour(body, socket) })
      hand_over(101, { **headers.reject { |name, _| name.casecmp?("upgrade") }, "upgrade" => protocol }, taker)
    end

    def pour(body, socket)
      body.each { socket.write(it) }
    ensure
      socket.close
    end

    def hand_over(status, headers, taker)
      Primitive.http_begin_raw(@turn, status, headers)
      taker.call(hijack)
    end

    # False if the body is no file with a known size.
    def send_file(status, headers, body)
      path = body.to_path if body.respond_to?(:to_path) && body.respond_to?(:each)
      file = path && open_body(path)
      return false unless file && file.size > 0 && Primitive.http_begin_file(@turn, status, headers, file.fileno, file.size)

      finish
    ensure
      file&.close
    end

    # An open File may have been unlinked, as a Tempfile often is.
    def open_body(path)
      File.open(path) if File.file?(path)
    rescue SystemCallError
      nil
    end

    def send_body(status, headers, body)
      return finish unless Primitive.http_begin(@turn, status, headers, body)
      return stream_to(body) unless body.respond_to?(:each)

      body.each { write(it) }
      finish
    end

    def stream_to(body)
      stream = Stream.new(self, @env["rack.input"])
      body.call(stream)
      await_end(stream) if stream.__send__(:writable?)
      checked(-Errno::EPIPE::Errno) if @is_broken
    ensure
      stream.__send__(:abandon)
    end

    def await_end(stream)
      stream.__send__(:send_head)
      vacate
      # A client's end of the stream may only mean that it has no more to say.
      until (outcome = stream.__send__(:await, @worker.settings[:idle_timeout])) == :ended
        checked(-Errno::EPIPE::Errno) if outcome == :silent && Primitive.http_hung_up?(@turn)
      end
    end

    def fail_request(error)
      log(error) unless @is_broken && SystemCallError === error
      @socket&.close
      return if @is_broken || Primitive.http_committed?(@turn)

      status, text = RequestTimeout === error ? [503, "Service Unavailable\n"] : [500, "Internal Server Error\n"]
      Primitive.http_begin(@turn, status, { "content-type" => "text/plain" }, [text])
      Primitive.http_finish(@turn)
    end

    def conclude(body, callbacks, status, headers, error)
      attempt { body.close if body.respond_to?(:close) }
      callbacks&.reverse_each { |callback| attempt { callback.call(@env, status, headers, error) } }
    ensure
      @spool&.close
    end

    def attempt
      yield
    rescue Exception => error # rubocop:disable Lint/RescueException -- the rest must still run
      log(error)
    end

    def log(error)
      request = @env.to_h.values_at("REQUEST_METHOD", "PATH_INFO").map { |part| part.to_s.b }.join(" ").dump
      $stderr.write("rutile: error in #{request}: ".b << error.full_message(highlight: false).b.chomp << "\n")
    rescue IOError, SystemCallError
      # The client gets its answer even when there is nowhere to log.
    end
  end

  class Hijack
    def initialize(exchange) = @exchange = exchange
    def call = @exchange.hijack
    # The default would print the whole app, in any dump of a request's environment.
    def inspect = "#<#{self.class}>"
  end

  class EarlyHints
    def initialize(turn) = @turn = turn
    def call(headers) = Primitive.http_hint(@turn, headers)
  end
end
