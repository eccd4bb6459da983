# What all sockets can do.
class BasicSocket < IO
  class << self
    def do_not_reverse_lookup = !Primitive.ivar(Primitive, :socket_reverse_lookup)

    def do_not_reverse_lookup=(flag)
      Primitive.set_ivar(Primitive, :socket_reverse_lookup, !flag)
    end

    def for_fd(fd)
      fd = Primitive.to_c_int(fd)
      Primitive.sys(Primitive.sys_getsockopt(fd, Socket::SOL_SOCKET, Socket::SO_TYPE), "not a socket file descriptor")
      Primitive.socket_attach(allocate, fd)
    end
  end

  def do_not_reverse_lookup = !@reverse_lookup

  def do_not_reverse_lookup=(flag)
    @reverse_lookup = !flag
  end

  def getsockname = Primitive.sys(Primitive.sys_socket_address(fileno, false), "getsockname(2)")
  def getpeername = Primitive.sys(Primitive.sys_socket_address(fileno, true), "getpeername(2)")
  def local_address = Primitive.socket_addrinfo(self, getsockname)
  def remote_address = Primitive.socket_addrinfo(self, getpeername)

  def connect_address
    address = local_address
    if address.ip? ? address.ip_port == 0 : address.unix_path.empty?
      raise SocketError, "unbound #{address.ip? ? "IP" : "Unix"} socket"
    end

    loopback = { "0.0.0.0" => "127.0.0.1", "::" => "::1" }[address.ip_address] if address.ip?
    loopback ? Addrinfo.new(Socket.sockaddr_in(address.ip_port, loopback), address.pfamily, address.socktype) : address
  end

  def getpeereid
    raise ArgumentError, "only Unix sockets have peer ids" unless local_address.unix?

    getsockopt(Socket::SOL_SOCKET, Socket::SO_PEERCRED).unpack("x4II")
  end

  def getsockopt(level, name)
    family = getsockname.unpack1("S")
    level = Primitive.socket_level(family, level)
    name = Primitive.socket_option_name(family, level, name)
    data = Primitive.sys(Primitive.sys_getsockopt(fileno, level, name), "getsockopt(2)")
    Socket::Option.new(family, level, name, data)
  end

  def setsockopt(*arguments)
    if arguments.size == 1
      option = arguments[0]
      unless Primitive.is_a?(option, Socket::Option)
        raise TypeError, "wrong argument type #{Primitive.describe(option)} (expected Socket::Option)"
      end

      arguments = [option.level, option.optname, option.data]
    end
    Primitive.check_argument_count(arguments.size, 3, 3)
    level, name, value = arguments
    unless Primitive.is_a?(level, Integer) && Primitive.is_a?(name, Integer)
      family = getsockname.unpack1("S")
      level = Primitive.socket_level(family, level)
      name = Primitive.socket_option_name(family, level, name)
    end
    value = value ? 1 : 0 if [true, false].include?(value)
    value = Primitive.is_a?(value, Integer) ? [value].pack("i") : Primitive.to_str(value)
    Primitive.sys(Primitive.sys_setsockopt(fileno, level, name, value), "setsockopt(2)")
  end

  def shutdown(how = Socket::SHUT_RDWR)
    how = Primitive.socket_constant(how, "how argument", "SHUT_")
    raise ArgumentError, "'how' should be either :SHUT_RD, :SHUT_WR, :SHUT_RDWR" unless how.between?(0, 2)

    Primitive.sys(Primitive.sys_shutdown(fileno, how), "shutdown(2)")
  end

  def close_read = Primitive.socket_close_half(self, Socket::SHUT_RD, Primitive::IO_READABLE)
  def close_write = Primitive.socket_close_half(self, Socket::SHUT_WR, Primitive::IO_WRITABLE)

  def send(message, flags = 0, destination = nil)
    Primitive.socket_send(self, message, flags, destination, [], :wait, destination ? "sendto(2)" : "send(2)")
  end

  def sendmsg(message, flags = 0, destination = nil, *controls)
    Primitive.socket_send(self, message, flags, destination, controls, :wait, "sendmsg(2)")
  end

  def sendmsg_nonblock(message, flags = 0, destination = nil, *controls, exception: true)
    Primitive.socket_send(self, message, flags, destination, controls, exception, "sendmsg(2)")
  end

  def recv(length, flags = 0, buffer = nil)
    Primitive.socket_receive(self, length, flags, buffer, :wait) { |data| data }
  end

  def recv_nonblock(length, flags = 0, buffer = nil, exception: true)
    Primitive.socket_receive(self, length, flags, buffer, exception) { |data| data }
  end

  def recvmsg(length = nil, flags = 0, control_length = nil, scm_rights: false)
    Primitive.socket_receive_message(self, length, flags, control_length, scm_rights, :wait)
  end

  def recvmsg_nonblock(length = nil, flags = 0, control_length = nil, scm_rights: false, exception: true)
    Primitive.socket_receive_message(self, length, flags, control_length, scm_rights, exception)
  end
end

# A `patience` argument is :wait, or else whether to raise in place of waiting.
class << Primitive
  def socket_attach(socket, fd)
    Primitive.io_attach(socket, fd, io_access(File::RDWR) | Primitive::IO_SYNC | Primitive::IO_AUTOCLOSE)
    Primitive.io_set_external(socket, Encoding::BINARY)
    Primitive.set_ivar(socket, :binmode, true)
    Primitive.set_ivar(socket, :reverse_lookup, @socket_reverse_lookup)
    socket
  end

  def socket_open(socket, family, type, protocol)
    socket_attach(socket, sys_retrying("socket(2)") { Primitive.sys_socket(family, type, protocol) })
  end

  def socket_pair(klass, family, type, protocol)
    fds = sys_retrying("socketpair(2)") do
      Primitive.sys_socketpair(socket_family(family), socket_type(type), to_c_int(protocol || 0))
    end
    pair = fds.map { |fd| socket_attach(klass.allocate, fd) }
    return pair unless block_given?

    begin
      yield pair
    ensure
      pair.each(&:close)
    end
  end

  def socket_type_of(socket)
    sys(Primitive.sys_getsockopt(socket.fileno, Socket::SOL_SOCKET, Socket::SO_TYPE)).unpack1("i")
  end

  def socket_addrinfo(socket, address) = Addrinfo.new(address, address.unpack1("S") || 0, socket_type_of(socket))

  def socket_close_half(socket, how, flag)
    Primitive.sys_shutdown(socket.fileno, how)
    Primitive.io_set_flag(socket, flag, false)
    socket.close if Primitive.io_flags(socket) & (Primitive::IO_READABLE | Primitive::IO_WRITABLE) == 0
  end

  # Repeats the block's system call until it need not wait. Without patience, the result may be a Symbol.
  def socket_try(socket, events, patience, function)
    Primitive.blocking_point if patience == :wait
    while (result = yield Primitive.io_fd(socket)) == -Errno::EAGAIN::Errno || result == -Errno::EINTR::Errno
      next io_await(socket, events) if patience == :wait
      return events == IO::READABLE ? :wait_readable : :wait_writable unless patience

      raise events == IO::READABLE ? IO::EAGAINWaitReadable : IO::EAGAINWaitWritable, "#{function} would block"
    end
    sys(result, function)
  end

  # The descriptor is made non-blocking, since `accept` has no flag for that.
  def socket_accept(server, patience)
    io_set_nonblocking(Primitive.io_fd(server), true)
    result = socket_try(server, IO::READABLE, patience, "accept(2)") { |fd| Primitive.sys_accept(fd) }
    Primitive.is_a?(result, Symbol) ? result : yield(*result)
  end

  def socket_bind(socket, address, shown = Addrinfo.new(address).inspect_sockaddr)
    sys(Primitive.sys_bind(socket.fileno, address), "bind(2) for #{shown}")
  end

  def socket_listen(socket, backlog) = sys(Primitive.sys_listen(socket.fileno, to_c_int(backlog)), "listen(2)")

  def socket_start_connecting(socket, address)
    io_set_nonblocking(socket.fileno, true)
    Primitive.sys_connect(socket.fileno, address)
  end

  def socket_connect(socket, address, shown = nil, timeout = nil)
    # A Unix socket whose listener is full cannot be polled for room.
    Kernel.sleep(0.001) while (result = socket_start_connecting(socket, address)) == -Errno::EAGAIN::Errno
    if result == -Errno::EINPROGRESS::Errno
      io_wait_for(socket, IO::WRITABLE, timeout) or raise IO::TimeoutError, "Connect timed out!"
      result = -sys(Primitive.sys_getsockopt(socket.fileno, Socket::SOL_SOCKET, Socket::SO_ERROR)).unpack1("i")
    end
    result == 0 ? 0 : sys(result, "connect(2) for #{shown || Addrinfo.new(address).inspect_sockaddr}")
  end

  def socket_send(socket, message, flags, destination, controls, patience, function)
    message = Primitive.to_str(message)
    flags = to_c_int(flags || 0)
    patience = true if flags & Socket::MSG_DONTWAIT != 0 && patience == :wait
    destination &&= socket_address(destination)
    control = controls.map { |one| socket_pack_control(socket, one) }.join
    socket_try(socket, IO::WRITABLE, patience, function) do |fd|
      Primitive.sys_sendmsg(fd, message, destination, control, flags)
    end
  end

  # Yields the data, the address, the control bytes and the flags. Gives nil at the end of a stream.
  def socket_receive(socket, length, flags, buffer, patience, control_length = 0)
    length = io_length(length, "negative string size (or size too big)")
    flags = to_c_int(flags || 0)
    buffer &&= io_out_buffer(buffer)
    raise IOError, "recv for buffered IO" if Primitive.io_buffered(socket) > 0

    patience = true if flags & Socket::MSG_DONTWAIT != 0 && patience == :wait
    result = socket_try(socket, IO::READABLE, patience, "recvfrom(2)") do |fd|
      Primitive.sys_recvmsg(fd, length, control_length, flags)
    end
    return result if Primitive.is_a?(result, Symbol)

    data = result.shift
    wants_all = flags & (Socket::MSG_WAITALL | Socket::MSG_PEEK) == Socket::MSG_WAITALL && patience == :wait
    if wants_all && socket_type_of(socket) == Socket::SOCK_STREAM
      while data.bytesize < length && (more = socket.recv(length - data.bytesize))
        data << more
      end
    end
    data = io_deliver(data, buffer)
    yield data, *result unless data.empty? && length > 0 && socket_type_of(socket) != Socket::SOCK_DGRAM
  end

  def socket_receive_message(socket, length, flags, control_length, takes_descriptors, patience)
    length ||= [socket.getsockopt(Socket::SOL_SOCKET, Socket::SO_RCVBUF).int, 65_536].max
    socket_receive(socket, length, flags, nil, patience, control_length || 4096) do |data, address, control, outcome|
      [data, socket_addrinfo(socket, address), outcome, *socket_unpack_controls(socket, control, takes_descriptors)]
    end
  end
end
