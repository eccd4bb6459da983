module Rutile::HTTP
  # Starts the listeners and the workers, acts on what happens to them, and stops them.
  class Server
    # Descriptors that are left to the app, unless the process may have so few that half is less.
    SPARE_DESCRIPTORS = 1024
    PAUSE = 0.01

    def initialize(settings, builder, arguments)
      @settings = settings.merge(max_connections: afford(settings[:max_connections]))
      @builder = builder
      @arguments = arguments
      @events = Thread::Queue.new
      @helpers = []
    end

    def run(token, ready)
      Signals.notify(@events) do
        start
        start_helper { await(token) } if token
        @is_restarting = attend(ready) == :restart
      ensure
        Primitive.without_guards { drain }
      end
      return unless @is_restarting

      # The last of the heap's servers to finish does it for all.
      Signals.any_server? ? sleep : Restart.run
    end

    private

    # Raises the process's limit on descriptors as far as needed and allowed, and gives how many connections fit.
    def afford(connections)
      soft, hard = Process.getrlimit(:NOFILE)
      allowed = (connections + SPARE_DESCRIPTORS).clamp(soft, hard)
      Process.setrlimit(:NOFILE, allowed, hard)
      [connections, [allowed - SPARE_DESCRIPTORS, allowed / 2].max].min
    end

    def start
      @listener = Listener.new(@settings)
      Statistics.hub = @listener.hub
      @crew = Crew.new(@listener, @settings, @events)
      @crew.start(@builder, @arguments)
      serve_statistics if @settings[:stats_port]
    end

    # In this heap, so that they are there even when every worker is stuck.
    def serve_statistics
      settings = Settings.checked(port: @settings[:stats_port], workers: 1, threads: 1, max_connections: 64)
      @statistics = Listener.new(settings)
      worker = Worker.new(Statistics.new(@listener.hub), @statistics.hub, @statistics.address, settings, 0)
      start_helper { worker.serve }
    end

    # However it ends, so does the server.
    def start_helper
      @helpers << Thread.new do
        yield
        @events << [:stop]
      rescue StandardError => error
        @events << [:error, error]
      end
    end

    def await(token)
      loop { token.sleep }
    rescue Rutile::Cancellation::Cancelled
      nil
    end

    # Gives :stop or :restart.
    def attend(ready)
      loop do
        kind, *details = @events.pop
        case kind
        when :stop, :restart then return kind
        when :error then raise details.first
        when :serving then announce(ready)
        else @crew.public_send(kind, *details)
        end
      end
    end

    def announce(ready)
      Restart.close_unclaimed if Primitive.main_heap?
      ready ? ready.call(@listener.place) : $stderr.write("rutile: listening on #{@listener.url}\n")
    end

    def drain
      deadline = Time.monotonic + (@crew&.serving? || @is_restarting ? @settings[:drain_timeout] : 0)
      [@listener, @statistics].each { it&.drain(@is_restarting) }
      sleep PAUSE until Time.monotonic >= deadline || Primitive.http_quiet?(@listener.front)
      @crew&.stop(deadline)
      # An order to stop that came meanwhile wins.
      @is_restarting &&= Array.new(@events.size) { @events.pop }.none?([:stop])
    ensure
      @crew&.stop(0)
      [@listener, @statistics].each { it&.close(@is_restarting) }
      @helpers.each(&:kill).each(&:join)
      Statistics.hub = nil if Statistics.hub.equal?(@listener&.hub)
    end
  end
end
