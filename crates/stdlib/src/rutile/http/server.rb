module Rutile::HTTP
  # Listens, supervises the workers, and sends each connection to the one that has the fewest.
  class Server
    # Connections past the limit that may be getting their 503 at once. Further ones wait in the kernel's backlog.
    MAX_SURPLUS = 64
    # Descriptors that are left to the app, unless the process may have so few that half is less.
    SPARE_DESCRIPTORS = 1024
    INBOX_CAPACITY = 1_000_000
    RESTART_POLICY = { max_restarts: 100, within_ms: 10_000, backoff_ms: 20, max_backoff_ms: 5000 }.freeze
    LONGEST_STOP_MS = (1 << 31) - 1
    PAUSE = 0.02

    def initialize(workers, limits, builder, arguments)
      @supervisor = Rutile::Supervisor.new(max_children: workers)
      @inboxes = Array.new(workers) { Rutile::Channel.new(INBOX_CAPACITY) }
      @loads = Primitive.http_loads(workers)
      @limits = limits
      @builder = builder
      @arguments = arguments
      @endings = Thread::Queue.new
      @helpers = []
    end

    def run(host, port, token, ready)
      Sigterm.notify(@endings) do
        listen(host, port)
        start_workers
        start_helper { accept_forever }
        start_helper { await(token) } if token
        ready ? ready.call(@port) : $stderr.write("rutile: listening on http://#{@name}:#{@port}\n")
        ending = @endings.pop
        raise ending if Exception === ending
      ensure
        Primitive.without_guards { drain }
      end
      nil
    end

    private

    def listen(host, port)
      @listener = TCPServer.new(host, port)
      # Accepted sockets inherit it.
      @listener.setsockopt(:TCP, :NODELAY, true)
      Primitive.io_set_nonblocking(@listener.fileno, true)
      address = @listener.local_address
      @name = address.ipv6? ? "[#{address.ip_address}]" : address.ip_address
      @port = address.ip_port
      @max_connections = afford(@limits[:max_connections])
    end

    # Raises the process's limit on descriptors as far as needed and allowed, and gives how many connections fit.
    def afford(connections)
      soft, hard = Process.getrlimit(:NOFILE)
      allowed = (connections + SPARE_DESCRIPTORS).clamp(soft, hard)
      Process.setrlimit(:NOFILE, allowed, hard)
      [connections, [allowed - SPARE_DESCRIPTORS, allowed / 2].max].min
    end

    def start_workers
      reports = Rutile::Channel.new(INBOX_CAPACITY)
      @supervisor.restart_policy(RESTART_POLICY)
      # A worker fails before it can report if a `Rutile.on_new_heap` block does.
      @supervisor.on_crash { |_, error| Worker.report(reports, Primitive.pack_exception(error)) }
      @inboxes.each do |inbox|
        @supervisor.add_child(Worker.method(:run), inbox, reports, [@name, @port.to_s], @limits, @builder, @arguments)
      end
      start_helper do
        @supervisor.join
      ensure
        reports.close
      end
      @inboxes.each { await_app(reports) }
      Primitive.forget_crash_handler(@supervisor)
      reports.close
      @is_serving = true
    end

    def await_app(reports)
      news = reports.receive or raise Rutile::SupervisorError, "the workers ended before they had built the app"
      raise Primitive.unpack_exception(news) unless true == news
    end

    # However it ends, so does the server.
    def start_helper
      @helpers << Thread.new do
        yield
        @endings << :ended
      rescue StandardError => error
        @endings << error
      end
    end

    def await(token)
      loop { token.sleep }
    rescue Rutile::Cancellation::Cancelled
      nil
    end

    def accept_forever
      loop do
        case -accept
        when 0 then Primitive.interrupt_point
        when Errno::EAGAIN::Errno then @listener.wait_readable
        else sleep PAUSE
        end
      end
    end

    # Zero, or a negated errno. Every error but EAGAIN is a shortage that may pass, or concerns one client only.
    def accept
      load = Primitive.http_total_load(@loads)
      return -Errno::EMFILE::Errno if load >= @max_connections + MAX_SURPLUS

      worker, socket = Primitive.http_accept(@listener.fileno, @loads)
      return worker unless socket

      @inboxes[worker] << [socket, load >= @max_connections]
      0
    end

    def drain
      @helpers.each(&:kill).each(&:join)
      # Those in the backlog are connected already, and may have sent a request.
      Socket::SOMAXCONN.times { break unless accept == 0 } if @is_serving
      @listener&.close
      @inboxes.each(&:close)
      @supervisor.stop(@is_serving ? (@limits[:drain_timeout] * 1000).clamp(..LONGEST_STOP_MS).ceil : 0)
    ensure
      @supervisor.stop(0)
      @inboxes.each { |inbox| inbox.close.each { |socket, _| Primitive.http_discard(socket) } }
    end
  end
end
