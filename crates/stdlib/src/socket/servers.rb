# Ready-made server loops.
class Socket < BasicSocket
  # Where a datagram came from, and how to answer it.
  class UDPSource
    attr_reader :remote_address, :local_address

    def initialize(remote_address, local_address, &reply)
      @remote_address = remote_address
      @local_address = local_address
      @reply = reply
    end

    def reply(message) = @reply.call(message)
    def inspect = "#<#{self.class}: #{@remote_address.inspect_sockaddr} to #{@local_address.inspect_sockaddr}>"
  end

  class << self
    def tcp_server_sockets(host = nil, port, &block) = Primitive.socket_servers(host, port, :STREAM, SOMAXCONN, &block)
    def udp_server_sockets(host = nil, port, &block) = Primitive.socket_servers(host, port, :DGRAM, nil, &block)

    def tcp_server_loop(host = nil, port, &block)
      tcp_server_sockets(host, port) { |sockets| accept_loop(sockets, &block) }
    end

    def udp_server_loop(host = nil, port, &block)
      udp_server_sockets(host, port) { |sockets| udp_server_loop_on(sockets, &block) }
    end

    def unix_server_loop(path, &block) = unix_server_socket(path) { |socket| accept_loop(socket, &block) }
    def udp_server_loop_on(sockets, &block) = loop { udp_server_recv(IO.select(sockets).first, &block) }

    def accept_loop(*sockets)
      sockets = sockets.flatten
      raise ArgumentError, "no sockets" if sockets.empty?

      loop do
        IO.select(sockets).first.each do |server|
          accepted = server.accept_nonblock(exception: false)
          yield(*accepted) unless accepted == :wait_readable
        end
      end
    end

    def udp_server_recv(sockets)
      sockets.each do |socket|
        message, sender = socket.recvmsg_nonblock(exception: false)
        if sender
          yield message, UDPSource.new(sender, socket.local_address) { |reply| socket.sendmsg(reply, 0, sender) }
        end
      end
    end

    def unix_server_socket(path, &block)
      named = !path.empty? && !path.start_with?("\0")
      File.unlink(path) if named && File.socket?(path) && File.owned?(path)
      socket = Addrinfo.unix(path).listen
      return socket unless block_given?

      begin
        Primitive.io_use(socket, &block)
      ensure
        File.unlink(path) if named
      end
    end
  end
end

class << Primitive
  # A socket for each address of the host that can be bound, all on one port.
  def socket_servers(host, port, type, backlog)
    sockets = []
    failure = nil
    Addrinfo.getaddrinfo(host, port, nil, type, nil, Socket::AI_PASSIVE).uniq(&:to_sockaddr).each do |info|
      info = info.family_addrinfo(info.ip_address, sockets[0].local_address.ip_port) unless sockets.empty?
      sockets << socket_bound(info, backlog)
    rescue SystemCallError => error
      failure = error
    end
    raise failure if sockets.empty?

    block_given? ? yield(sockets) : sockets
  ensure
    sockets.each(&:close) if block_given?
  end
end
