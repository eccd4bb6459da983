# Sockets between processes on one machine.
class UNIXSocket < BasicSocket
  class << self
    def pair(type = :STREAM, protocol = 0, &block) = Primitive.socket_pair(self, :UNIX, type, protocol, &block)
    alias socketpair pair
  end

  def initialize(path)
    Primitive.socket_open_unix(self, path) { |address, name| Primitive.socket_connect(self, address, name) }
  end

  def path = local_address.unix_path
  def addr = Primitive.socket_unix_fields(getsockname)
  def peeraddr = Primitive.socket_unix_fields(getpeername)

  def recvfrom(length, flags = 0, buffer = nil)
    Primitive.socket_receive(self, length, flags, buffer, :wait) do |data, address|
      [data, Primitive.socket_unix_fields(address)]
    end
  end

  def send_io(io)
    fd = Primitive.responds_to?(io, :fileno) ? io.fileno : Primitive.to_c_int(io)
    sendmsg("\0", 0, nil, Socket::AncillaryData.int(:UNIX, :SOCKET, :RIGHTS, fd))
    nil
  end

  def recv_io(klass = IO, mode = nil)
    _, _, _, *controls = recvmsg(1, scm_rights: true)
    stream = controls.find { |control| control.cmsg_is?(:SOCKET, :RIGHTS) }&.unix_rights&.first
    raise SocketError, "file descriptor was not passed" unless stream

    stream.autoclose = false
    klass ? klass.for_fd(stream.fileno, *mode) : stream.fileno
  end
end

class UNIXServer < UNIXSocket
  def initialize(path)
    Primitive.socket_open_unix(self, path) do |address, name|
      Primitive.socket_bind(self, address)
      listen(Socket::SOMAXCONN)
      @path = name.dup
    end
  end

  def listen(backlog) = Primitive.socket_listen(self, backlog)
  def accept = Primitive.socket_accept(self, :wait) { |fd| Primitive.socket_attach(UNIXSocket.allocate, fd) }

  def accept_nonblock(exception: true)
    Primitive.socket_accept(self, exception) { |fd| Primitive.socket_attach(UNIXSocket.allocate, fd) }
  end

  def sysaccept = Primitive.socket_accept(self, :wait) { |fd| fd }
end

class << Primitive
  def socket_unix_fields(address) = ["AF_UNIX", address.empty? ? "".b : Addrinfo.new(address).unix_path]

  def socket_open_unix(socket, path)
    path = Primitive.to_path(path) unless Primitive.is_a?(path, String) && path.start_with?("\0")
    address = Socket.sockaddr_un(path)
    io_closing_on_failure(socket_open(socket, Socket::AF_UNIX, Socket::SOCK_STREAM, 0)) { yield address, path }
  end
end
