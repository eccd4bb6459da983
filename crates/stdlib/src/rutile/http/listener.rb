module Rutile::HTTP
  # A listening socket, on a port or at a path, and the front that serves it.
  class Listener
    attr_reader :front, :hub, :port, :url

    def initialize(settings)
      @settings = settings
      @path = settings[:socket] && File.expand_path(settings[:socket])
      @key = Restart.key((@path || settings.values_at(:host, :port)).inspect)
      inherited, *connections = Restart.inherit(@key)
      socket = inherited || listen
      describe(socket.local_address)
      with_log { |log| @front = Primitive.http_start(socket.fileno, settings[:workers], Settings.limits(settings), identity, log&.fileno) }
      @hub = Primitive.http_hub(@front)
      connections.each { Primitive.http_adopt(@front, it.fileno) } unless settings[:tls_cert]
    ensure
      [socket, *connections].each { it&.close }
      remove_file if socket && !@front
    end

    # The `SERVER_NAME` and `SERVER_PORT` of a request that names no host.
    def address = [@name, (@port || 80).to_s]

    # What `ready` is called with.
    def place = @port || @path

    def close(is_handing_over)
      kept = Primitive.http_stop(@front)
      return Restart.bequeath(@key, kept) if is_handing_over

      kept.each { IO.for_fd(it).close }
      remove_file
    end

    def drain(is_handing_over) = Primitive.http_drain(@front, is_handing_over)

    private

    def listen
      socket = @path ? listen_at_path : TCPServer.new(@settings[:host], @settings[:port])
      # Accepted sockets inherit it.
      socket.setsockopt(:TCP, :NODELAY, true) unless @path
      Primitive.io_set_nonblocking(socket.fileno, true)
      socket
    end

    def listen_at_path
      File.unlink(@path) if File.socket?(@path) && abandoned?
      UNIXServer.new(@path)
    end

    def abandoned?
      UNIXSocket.open(@path) { false }
    rescue Errno::ECONNREFUSED
      true
    end

    def remove_file
      File.unlink(@path) if @path
    rescue Errno::ENOENT
      nil
    end

    def describe(address)
      @name = @path ? "localhost" : address.ipv6? ? "[#{address.ip_address}]" : address.ip_address
      @port = address.ip_port unless @path
      @url = @path ? "unix:#{@path}" : "#{@settings[:tls_cert] ? "https" : "http"}://#{@name}:#{@port}"
    end

    def identity = @settings[:tls_cert] && @settings.values_at(:tls_cert, :tls_key).map { File.binread(it) }

    def with_log(&)
      case (log = @settings[:access_log])
      when String then File.open(log, "a", &)
      when true then yield STDOUT
      else yield log || nil
      end
    end
  end
end
