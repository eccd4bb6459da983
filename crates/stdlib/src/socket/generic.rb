# A socket of any family, used through addresses.
class Socket < BasicSocket
  class << self
    def pair(family = :UNIX, type = :STREAM, protocol = 0, &block)
      Primitive.socket_pair(self, family, type, protocol, &block)
    end

    alias socketpair pair
    def unix(path, &block) = Addrinfo.unix(path).connect(&block)

    def tcp(host, port, local_host = nil, local_port = nil,
            connect_timeout: nil, resolv_timeout: nil, open_timeout: nil, **, &block)
      remotes = Addrinfo.getaddrinfo(host, port, nil, :STREAM, timeout: resolv_timeout || open_timeout)
      socket = Primitive.socket_first_working(remotes) do |remote|
        local = remote.family_addrinfo(local_host, local_port) if local_host || local_port
        Primitive.socket_connected(remote, local, connect_timeout || open_timeout)
      end
      Primitive.socket_note_host(socket, host)
      Primitive.socket_use(socket, &block)
    end
  end

  def initialize(family, type = :STREAM, protocol = 0)
    family = Primitive.socket_family(family)
    Primitive.socket_open(self, family, Primitive.socket_type(type), Primitive.to_c_int(protocol || 0))
  end

  def ipv6only! = setsockopt(IPPROTO_IPV6, IPV6_V6ONLY, 1)
  def bind(address) = Primitive.socket_bind(self, Primitive.socket_address(address))
  def listen(backlog) = Primitive.socket_listen(self, backlog)
  def connect(address) = Primitive.socket_connect(self, Primitive.socket_address(address))
  def accept = Primitive.socket_accept_generic(self, :wait)
  def accept_nonblock(exception: true) = Primitive.socket_accept_generic(self, exception)
  def sysaccept = Primitive.socket_accept(self, :wait) { |fd, address| [fd, Primitive.socket_addrinfo(self, address)] }

  def connect_nonblock(address, exception: true)
    address = Primitive.socket_address(address)
    result = Primitive.socket_start_connecting(self, address)
    if result == -Errno::EINPROGRESS::Errno
      exception ? raise(IO::EINPROGRESSWaitWritable, "connect(2) would block") : :wait_writable
    elsif result == 0 || (result == -Errno::EISCONN::Errno && !exception)
      0
    else
      Primitive.sys(result, "connect(2) for #{Addrinfo.new(address).inspect_sockaddr}")
    end
  end

  def recvfrom(length, flags = 0, buffer = nil)
    Primitive.socket_receive(self, length, flags, buffer, :wait) do |data, address|
      [data, Primitive.socket_addrinfo(self, address)]
    end
  end

  def recvfrom_nonblock(length, flags = 0, buffer = nil, exception: true)
    Primitive.socket_receive(self, length, flags, buffer, exception) do |data, address|
      [data, Primitive.socket_addrinfo(self, address)]
    end
  end
end

class << Primitive
  def socket_accept_generic(server, patience)
    socket_accept(server, patience) do |fd, address|
      [socket_attach(Socket.allocate, fd), socket_addrinfo(server, address)]
    end
  end
end
