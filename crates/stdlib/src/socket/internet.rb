# TCP and UDP sockets.
class IPSocket < BasicSocket
  def self.getaddress(host) = Addrinfo.ip(host).ip_address

  def addr(reverse_lookup = nil)
    Primitive.socket_ip_fields(getsockname, Primitive.socket_reverses?(reverse_lookup, self))
  end

  def peeraddr(reverse_lookup = nil)
    Primitive.socket_ip_fields(getpeername, Primitive.socket_reverses?(reverse_lookup, self))
  end

  def recvfrom(length, flags = 0, buffer = nil) = Primitive.socket_receive_from_ip(self, length, flags, buffer, :wait)

  def inspect
    return super if closed?

    family, port, _, address = addr(:numeric)
    "#{super.chop}, #{family}, #{address}, #{port}>"
  end
end

class TCPSocket < IPSocket
  def initialize(host, port, local_host = nil, local_port = nil,
                 connect_timeout: nil, resolv_timeout: nil, open_timeout: nil, **)
    remotes = Addrinfo.getaddrinfo(host, port, nil, Socket::SOCK_STREAM, timeout: resolv_timeout || open_timeout)
    Primitive.socket_note_host(self, host)
    Primitive.socket_open_first(self, remotes) do |remote|
      if local_host || local_port
        Primitive.socket_bind(self, remote.family_addrinfo(local_host, local_port).to_sockaddr)
      end
      shown = "#{host.inspect} port #{port}"
      Primitive.socket_connect(self, remote.to_sockaddr, shown, connect_timeout || open_timeout)
    end
  end
end

class TCPServer < TCPSocket
  def initialize(host = nil, port)
    addresses = Addrinfo.getaddrinfo(host, port || 0, nil, Socket::SOCK_STREAM, nil, Socket::AI_PASSIVE)
    Primitive.socket_open_first(self, addresses) do |local|
      setsockopt(Socket::SOL_SOCKET, Socket::SO_REUSEADDR, 1)
      Primitive.socket_bind(self, local.to_sockaddr, "#{host.inspect} port #{port}")
      listen(Socket::SOMAXCONN)
    end
  end

  def listen(backlog) = Primitive.socket_listen(self, backlog)
  def accept = Primitive.socket_accept(self, :wait) { |fd| Primitive.socket_attach(TCPSocket.allocate, fd) }

  def accept_nonblock(exception: true)
    Primitive.socket_accept(self, exception) { |fd| Primitive.socket_attach(TCPSocket.allocate, fd) }
  end

  def sysaccept = Primitive.socket_accept(self, :wait) { |fd| fd }
end

class UDPSocket < IPSocket
  def initialize(family = Socket::AF_INET)
    Primitive.socket_open(self, Primitive.socket_family(family), Socket::SOCK_DGRAM, 0)
  end

  def bind(host, port)
    Primitive.socket_try_addresses(self, host, port) do |address|
      Primitive.socket_bind(self, address, "#{host.inspect} port #{port}")
    end
  end

  def connect(host, port)
    Primitive.socket_try_addresses(self, host, port) do |address|
      Primitive.socket_connect(self, address, "#{host.inspect} port #{port}")
    end
  end

  def send(message, flags = 0, *destination)
    return super unless destination.size == 2

    Primitive.socket_try_addresses(self, *destination) do |address|
      function = "sendto(2) for #{destination[0].inspect} port #{destination[1]}"
      Primitive.socket_send(self, message, flags, address, [], :wait, function)
    end
  end

  def recvfrom_nonblock(length, flags = 0, buffer = nil, exception: true)
    Primitive.socket_receive_from_ip(self, length, flags, buffer, exception)
  end
end

class << Primitive
  # TLS checks the server's certificate against this name, unless it is given another.
  def socket_note_host(socket, host) = (set_ivar(socket, :dialled_host, host.dup) if is_a?(host, String) && !host.empty?)

  def socket_open_first(socket, addresses)
    socket_first_working(addresses) do |info|
      io_closing_on_failure(socket_open(socket, info.pfamily, info.socktype, info.protocol)) { yield info }
    end
  end

  def socket_try_addresses(socket, host, port)
    addresses = Addrinfo.getaddrinfo(host, port || 0, socket.getsockname.unpack1("S"), Socket::SOCK_DGRAM)
    socket_first_working(addresses) { |info| yield info.to_sockaddr }
  end

  def socket_receive_from_ip(socket, length, flags, buffer, patience)
    socket_receive(socket, length, flags, buffer, patience) do |data, address|
      [data, (socket_ip_fields(address, !socket.do_not_reverse_lookup) unless address.empty?)]
    end
  end
end
