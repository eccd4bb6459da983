module Rutile::HTTP
  # One client's requests, answered in turn by the thread that calls `serve`.
  class Connection
    # A longer request body goes to an unlinked file.
    LARGEST_IN_MEMORY = 256 << 10

    def initialize(wire, app)
      @wire = wire
      @app = app
    end

    def serve(is_surplus)
      is_surplus ? refuse(503, "retry-after" => "1") : answer_each
      nil until Primitive.http_linger(@wire).nil?
    rescue SystemCallError
      raise unless @is_broken
    ensure
      Primitive.http_close(@wire)
    end

    def drain = Primitive.http_drain(@wire)

    def write(text)
      text = Primitive.to_str(text)
      offset = 0
      begin
        Primitive.http_write(@wire, text.byteslice(offset, Primitive::HTTP_PIECE))
        flush
        Primitive.interrupt_point
      end while (offset += Primitive::HTTP_PIECE) < text.bytesize # rubocop:disable Lint/Loop
    end

    def flush
      until (outcome = Primitive.http_flush(@wire)).nil?
        next unless Integer === outcome

        @is_broken = true
        Primitive.sys(outcome, "sending the response")
      end
    end

    def end_response
      @stays_open = Primitive.http_end_response(@wire)
      flush
    end

    private

    def answer_each
      until (event = Primitive.http_read_head(@wire)).nil?
        case event
        when Hash then return unless answer(event)
        when Integer then return refuse(event)
        end
        Primitive.interrupt_point
      end
    end

    # Whether the connection stays open.
    def answer(env)
      @stays_open = false
      if Primitive.http_has_body?(@wire)
        status = read_body(env)
        return refuse(status) if status
      end
      status, headers, body = @app.call(env)
      respond(status, headers, body, env)
      @stays_open
    rescue Exception => error # rubocop:disable Lint/RescueException -- no failure of an app may go unanswered
      fail_request(error, env)
    ensure
      @spool = @spool&.close
    end

    # Gives a status if the body is refused.
    def read_body(env)
      text = String.new
      until (piece = Primitive.http_read_body(@wire)).nil?
        case piece
        when Integer then return piece
        when String then @spool ? @spool.write(piece) : text << piece
        end
        spool(text) if !@spool && text.bytesize > LARGEST_IN_MEMORY
        Primitive.interrupt_point
      end
      @spool&.rewind
      env["CONTENT_LENGTH"] = (env["rack.input"] = @spool || StringIO.new(text)).size.to_s
      nil
    end

    def spool(text)
      @spool = File.for_fd(Primitive.sys(Primitive.http_scratch_file, "keeping a request's body"), "r+b")
      @spool.write(text)
      text.clear
    end

    def respond(status, headers, body, env)
      if !Primitive.http_start_response(@wire, status, headers, body)
        end_response
      elsif body.respond_to?(:each)
        body.each { |text| write(text) }
        end_response
      else
        stream_to(body, Stream.new(self, env["rack.input"]))
      end
    ensure
      body.close if body.respond_to?(:close)
    end

    def stream_to(body, stream)
      body.call(stream)
      stream.close
    ensure
      stream.__send__(:abandon)
    end

    def fail_request(error, env)
      log(error, env) unless @is_broken && SystemCallError === error
      return false if @is_broken || Primitive.http_committed?(@wire)

      # What is left of the body could not be told from the next request.
      Primitive.http_make_last(@wire) if Primitive.http_has_body?(@wire)
      send_status(500)
    end

    def log(error, env)
      request = env.values_at("REQUEST_METHOD", "PATH_INFO").map { |part| part.to_s.b }.join(" ").dump
      $stderr.write("rutile: error in #{request}: ".b << error.full_message(highlight: false).b.chomp << "\n")
    rescue IOError, SystemCallError
      # The client gets its answer even when there is nowhere to log.
    end

    def refuse(...)
      Primitive.http_make_last(@wire)
      send_status(...)
    end

    def send_status(status, headers = {})
      respond(status, { "content-type" => "text/plain", **headers }, ["#{Primitive.http_reason(status)}\n"], nil)
      @stays_open
    end
  end
end
