module Rutile::HTTP
  # Runs an app on a bounded number of threads, and watches their time and the heap's memory.
  class Worker
    PATROL_INTERVAL = 0.05
    # How long past its timeout a request may take to unwind, unless the timeout itself is shorter.
    UNWINDING = 5.0
    # A built-in method's frame takes the path of the one beneath it, and error pages fail on a frame with none.
    BOTTOM_FRAME = TOPLEVEL_BINDING.eval("->(&work) { work.call }", "rutile/http", 1)

    attr_reader :app, :address, :template, :settings

    def self.run(hub, address, settings, news, builder, arguments, number)
      Statistics.hub = hub
      app = builder.call(*arguments)
      raise TypeError, "the block must give a Rack app, not #{Primitive.describe(app)}" unless app.respond_to?(:call)

      new(app, hub, address, settings, number).serve(news)
    end

    def initialize(app, hub, address, settings, number)
      @app = app
      @hub = hub
      @address = address.map(&:freeze)
      @settings = settings
      @number = number
      # Once it has the key, Rails sends hints with every page, and so it asks servers to leave them off.
      @gives_hints = settings[:early_hints].nil? ? !Object.const_defined?(:Rails) : settings[:early_hints]
      @template = env_template
      @chores = Thread::Queue.new
      # The threads that take requests, those of them that have none, and all that a drain waits for.
      @seated = @spare = @working = 0
      # By exchange, oldest first.
      @deadlines = {}.compare_by_identity
    end

    def gives_hints? = @gives_hints

    # Returns once it has been retired and has finished. With `news`, it has the heap to itself.
    def serve(news = nil)
      @news = news
      @desk = Primitive.http_join(@hub, @number, Process.pid)
      Primitive.http_report_idleness(@desk) if news
      add_thread
      news&.send([:ready, @number])
      patrol until @working == 0
    ensure
      @is_retired = true
      Primitive.http_leave_desk(@desk) if @desk
    end

    # Yields, and interrupts the block if it takes too long.
    def limit_time(exchange, turn)
      return yield unless (timeout = @settings[:request_timeout])

      begin
        Primitive.http_watch(turn, @number, timeout + timeout.clamp(1.0, UNWINDING))
        @deadlines[exchange] = [Time.monotonic + timeout, Thread.current]
        yield
      ensure
        lift_limit(exchange)
        Primitive.http_watch(turn, @number, nil)
      end
    end

    def lift_limit(exchange) = @deadlines.delete(exchange)

    # For a thread whose connection may stay open for hours: another takes its place.
    def vacate(seat)
      Primitive.http_leave_seat(seat)
      @seated -= 1
      add_thread
    end

    # A drain no longer waits for that thread.
    def disown
      @working -= 1
      @chores << :count_threads
    end

    private

    def env_template
      Primitive.http_env_template.update(
        "SCRIPT_NAME" => "".freeze,
        "rack.url_scheme" => (@settings[:tls_cert] ? "https" : "http").freeze,
        "rack.input" => EmptyInput.new.freeze,
        "rack.errors" => $stderr,
        "rack.hijack?" => true,
        # Each request has its own.
        **["rack.hijack", "rack.response_finished", *("rack.early_hints" if @gives_hints)].to_h { [it, nil] },
        # Rack 2 requires the rest.
        "rack.version" => [1, 3].freeze,
        "rack.multithread" => true,
        "rack.multiprocess" => true,
        "rack.run_once" => false
      )
    end

    # Threads are started as they are needed, so that one is always spare. The worker's first thread does that, since a
    # request's would pass on its fiber storage and its interrupt masks.
    def add_thread
      return if @spare > 0 || @seated >= @settings[:threads] || @is_retired

      @seated += 1
      @spare += 1
      @working += 1
      @chores << :add_thread
    end

    def take_turns(seat)
      exchange = nil
      while (turn = Primitive.http_next_turn(seat))
        next if true == turn

        exchange = Exchange.new(self, seat, turn)
        @spare -= 1
        add_thread
        exchange.answer
        return if exchange.vacated?

        exchange = nil
        @spare += 1
        Primitive.interrupt_point
      end
      @is_retired = true
    ensure
      @spare -= 1 unless exchange
      vacate(seat) unless exchange&.vacated?
      disown unless exchange&.hijacked?
    end

    def patrol
      chore = @chores.pop(timeout: (PATROL_INTERVAL if @settings[:request_timeout] || @settings[:max_worker_memory]))
      Thread.new { BOTTOM_FRAME.call { take_turns(Primitive.http_seat(@desk)) } } if chore == :add_thread
      interrupt_overdue
      check_memory(@settings[:max_worker_memory]) if @settings[:max_worker_memory]
    rescue SignalException => signal
      @news ? ask_for_successor("it was sent #{signal.message}") : raise
    end

    def interrupt_overdue
      now = Time.monotonic
      @deadlines.take_while { |_, (deadline, _)| deadline <= now }.each do |exchange, (_, thread)|
        thread.raise(RequestTimeout, "the request took more than #{@settings[:request_timeout]} s") if lift_limit(exchange)
      end
    end

    # Garbage does not count. A worker that is growing fast may not get to finish its requests.
    def check_memory(limit)
      bound = @wants_successor ? limit * 2 : limit
      return unless Primitive.http_memory > bound

      GC.start
      memory = Primitive.http_memory
      raise NoMemoryError, "a worker holds #{memory} bytes, over twice max_worker_memory" if memory > limit * 2 && @wants_successor

      ask_for_successor("it holds #{memory} bytes, over max_worker_memory") if memory > limit
    end

    def ask_for_successor(reason)
      @news << [:replace, @number, reason] unless @wants_successor
      @wants_successor = true
    end
  end
end
