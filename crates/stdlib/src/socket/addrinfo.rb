# A socket address, with the kind of socket that it is for.
class Addrinfo
  class << self
    def getaddrinfo(host, service, family = nil, type = nil, protocol = nil, flags = nil, timeout: nil)
      host = Primitive.socket_host(host)
      service = Primitive.is_a?(service, Integer) ? service.to_s : service && Primitive.to_c_string(service)
      hints = [Primitive.socket_family(family || 0), Primitive.socket_type(type || 0)]
      hints += [protocol, flags].map { Primitive.to_c_int(it || 0) }
      rows = Primitive.socket_within(timeout) { Primitive.socket_look_up(host, service == "" ? "0" : service, *hints) }
      Primitive.socket_resolved(rows, "getaddrinfo").map do |address, canonical_name, *kind|
        new(address, *kind).tap { |info| Primitive.socket_name_address(info, host, service, canonical_name) }
      end
    end

    def foreach(*arguments, **options, &block) = getaddrinfo(*arguments, **options).each(&block)
    def tcp(host, port) = Primitive.socket_first_address(self, host, port, Socket::SOCK_STREAM, Socket::IPPROTO_TCP)
    def udp(host, port) = Primitive.socket_first_address(self, host, port, Socket::SOCK_DGRAM, Socket::IPPROTO_UDP)
    def unix(path, type = :STREAM) = new(Socket.sockaddr_un(path), Socket::PF_UNIX, type)

    def ip(host)
      address = Primitive.socket_numeric_address(host, 0) and return new(address, Primitive.socket_family_of(address))

      found = getaddrinfo(host, nil).first
      new(found.to_sockaddr, found.pfamily).tap do |info|
        Primitive.socket_name_address(info, Primitive.socket_host(host), nil, nil)
      end
    end
  end

  attr_reader :pfamily, :socktype, :protocol, :canonname

  def initialize(address, family = nil, type = nil, protocol = nil)
    @pfamily = Primitive.socket_family(family || 0)
    @socktype = Primitive.socket_type(type || 0)
    @protocol = Primitive.to_c_int(protocol || 0)
    fields = Primitive.try_ary(address) unless String === address
    @address = fields ? Primitive.socket_address_from(self, fields) : Primitive.to_str(address).b
  end

  def marshal_dump
    name = ->(number, prefix) { number == 0 ? 0 : "#{prefix}#{Primitive.socket_constant_name(number, prefix)}" }
    address = unix? ? unix_path : [ip_address, ip_port.to_s]
    [name[afamily, "AF_"], address, name[@pfamily, "PF_"], name[@socktype, "SOCK_"], name[@protocol, "IPPROTO_"], @canonname,
     @given_name]
  end

  def marshal_load(fields)
    family, address, *kind, protocol, @canonname, given_name = Primitive.to_ary(fields)
    address = family == "AF_UNIX" ? [family, address] : [family, Integer(address[1]), nil, address[0]]
    initialize(address, *kind, Primitive.socket_constant(protocol, "protocol", "IPPROTO_"))
    @given_name = given_name
    self
  end

  def afamily = Primitive.socket_family_of(@address)
  def to_sockaddr = @address.dup
  alias to_s to_sockaddr
  def ip? = ipv4? || ipv6?
  def ipv4? = afamily == Socket::AF_INET
  def ipv6? = afamily == Socket::AF_INET6
  def unix? = afamily == Socket::AF_UNIX
  def ip_port = ip? ? Primitive.socket_port_of(@address) : raise(SocketError, "need IPv4 or IPv6 address")
  def ip_address = Primitive.socket_numeric_host(@address) || (ip_port && getnameinfo(Socket::NI_NUMERICHOST | Socket::NI_NUMERICSERV)[0])
  def ip_unpack = [ip_address, ip_port]

  def getnameinfo(flags = nil)
    Primitive.socket_name_info(@address, (flags || 0) | (@socktype == Socket::SOCK_DGRAM ? Socket::NI_DGRAM : 0))
  end

  def unix_path
    raise SocketError, "need AF_UNIX address" unless unix?

    path = @address.unpack1(@address.getbyte(2) == 0 ? "x2a*" : "x2Z*")
    path.count("^\0") == 0 ? "".b : path
  end

  def ipv4_loopback? = ipv4? && @address.getbyte(4) == 127
  def ipv4_multicast? = ipv4? && @address.getbyte(4) >> 4 == 14

  def ipv4_private?
    ipv4? && @address.unpack1("x4N").then { it >> 24 == 10 || it >> 20 == 0xac1 || it >> 16 == 0xc0a8 }
  end

  def ipv6_unspecified? = Primitive.socket_ipv6_bits(self) == 0
  def ipv6_loopback? = Primitive.socket_ipv6_bits(self) == 1
  def ipv6_multicast? = Primitive.socket_ipv6_bits(self) >> 120 == 0xff
  def ipv6_linklocal? = Primitive.socket_ipv6_bits(self) >> 118 == 0x3fa
  def ipv6_sitelocal? = Primitive.socket_ipv6_bits(self) >> 118 == 0x3fb
  def ipv6_unique_local? = Primitive.socket_ipv6_bits(self) >> 121 == 0x7e
  def ipv6_v4mapped? = Primitive.socket_ipv6_bits(self) >> 32 == 0xffff
  def ipv6_v4compat? = Primitive.socket_ipv6_bits(self).between?(2, 0xffff_ffff)
  def ipv6_mc_nodelocal? = ipv6_multicast? && @address.getbyte(9) & 15 == 1
  def ipv6_mc_linklocal? = ipv6_multicast? && @address.getbyte(9) & 15 == 2
  def ipv6_mc_sitelocal? = ipv6_multicast? && @address.getbyte(9) & 15 == 5
  def ipv6_mc_orglocal? = ipv6_multicast? && @address.getbyte(9) & 15 == 8
  def ipv6_mc_global? = ipv6_multicast? && @address.getbyte(9) & 15 == 14

  def ipv6_to_ipv4
    if ipv6_v4mapped? || ipv6_v4compat?
      Addrinfo.new([Socket::AF_INET, @address[20, 4]].pack("Sx2a4x8"), :INET, @socktype, @protocol)
    end
  end

  def inspect_sockaddr
    return @address.empty? ? "empty-sockaddr" : "UNSPEC" if afamily == Socket::AF_UNSPEC
    if unix?
      return "empty-path-AF_UNIX-sockaddr" if unix_path.empty?

      return unix_path.start_with?("/") ? unix_path : "UNIX #{unix_path}"
    end
    return "unknown address family #{afamily}" unless ip?

    ip_port == 0 ? ip_address : "#{ipv6? ? "[#{ip_address}]" : ip_address}:#{ip_port}"
  end

  def inspect
    kind = if ip? && @socktype == Socket::SOCK_STREAM && (@protocol == 0 || @protocol == Socket::IPPROTO_TCP) then "TCP"
           elsif ip? && @socktype == Socket::SOCK_DGRAM && (@protocol == 0 || @protocol == Socket::IPPROTO_UDP) then "UDP"
           elsif @socktype != 0 then "SOCK_#{Primitive.socket_constant_name(@socktype, "SOCK_")}"
           end
    "#<#{self.class}: #{[inspect_sockaddr, kind, @canonname, @given_name && "(#{@given_name})"].compact.join(" ")}>"
  end

  def family_addrinfo(*arguments)
    raise ArgumentError, "no address specified" if arguments.empty?

    if Primitive.is_a?(arguments[0], Addrinfo)
      raise ArgumentError, "too many arguments" if arguments.size > 1
      unless [arguments[0].pfamily, arguments[0].socktype] == [@pfamily, @socktype]
        raise ArgumentError, "Addrinfo type mismatch"
      end

      return arguments[0]
    end
    if arguments.size != (ip? ? 2 : 1)
      raise ArgumentError, ip? ? "IP address needs host and port" : "UNIX socket needs single path argument"
    end

    if ip?
      Addrinfo.getaddrinfo(*arguments, @pfamily, @socktype, @protocol).first
    else
      Addrinfo.unix(arguments[0], @socktype)
    end
  end

  def connect(timeout: nil, &block) = Primitive.socket_use(Primitive.socket_connected(self, nil, timeout), &block)

  def connect_from(*local, timeout: nil, &block)
    Primitive.socket_use(Primitive.socket_connected(self, family_addrinfo(*local), timeout), &block)
  end

  def connect_to(*remote, timeout: nil, &block)
    Primitive.socket_use(Primitive.socket_connected(family_addrinfo(*remote), self, timeout), &block)
  end

  def bind(&block) = Primitive.socket_use(Primitive.socket_bound(self, nil), &block)
  def listen(backlog = Socket::SOMAXCONN, &block) = Primitive.socket_use(Primitive.socket_bound(self, backlog), &block)
end

class << Primitive
  def socket_first_address(klass, host, port, type, protocol)
    address = socket_numeric_address(host, port)
    address ? klass.new(address, socket_family_of(address), type, protocol) : klass.getaddrinfo(host, port, nil, type, protocol).first
  end

  def socket_host(host)
    return [host].pack("N").bytes.join(".") if Primitive.is_a?(host, Integer)

    host &&= to_c_string(host)
    { "" => "0.0.0.0", "<any>" => "0.0.0.0", "<broadcast>" => "255.255.255.255" }.fetch(host, host)
  end

  # Takes `[family, path]` or `[family, port, name, address]`, and notes the family and the name in `info`.
  def socket_address_from(info, fields)
    family = socket_family(Primitive.to_str(fields[0]))
    return Socket.sockaddr_un(fields[1]) if family == Socket::AF_UNIX
    raise SocketError, "unexpected address family" unless socket_ip_family?(family)

    Primitive.set_ivar(info, :pfamily, family) if info.pfamily == Socket::PF_UNSPEC
    port, host = to_c_int(fields[1]), Primitive.to_str(fields[3])
    type = info.socktype == 0 ? Socket::SOCK_DGRAM : info.socktype
    found = Addrinfo.getaddrinfo(host, port, info.pfamily, type, info.protocol, Socket::AI_NUMERICHOST).first
    Primitive.set_ivar(info, :address, found.to_sockaddr)
    socket_name_address(info, fields[2] && Primitive.to_str(fields[2]), nil, nil)
    found.to_sockaddr
  end

  # Rows, or an error code. A fiber scheduler may turn a name into addresses.
  def socket_look_up(host, service, *hints, flags)
    scheduler = scheduler_with(:address_resolve) if host && flags & Socket::AI_NUMERICHOST == 0
    return socket_getaddrinfo(host, service, *hints, flags) unless scheduler

    numeric = ->(address) { socket_getaddrinfo(to_c_string(address), service, *hints, flags | Socket::AI_NUMERICHOST) }
    rows = numeric.call(host)
    rows = (scheduler.address_resolve(host) || []).map(&numeric).grep(Array).flatten(1) unless Array === rows
    rows.empty? ? Socket::EAI_NONAME : rows
  end

  def socket_within(timeout, &block)
    return yield unless timeout

    (Thread.new(&block).join(timeout) or raise IO::TimeoutError, "user specified timeout").value
  end

  # Remembers the names that an address was asked for by, where they are not just its numbers.
  def socket_name_address(info, host, service, canonical_name)
    name = "#{host unless host == info.ip_address}#{":#{service}" if service && !service.match?(/\A\d*\z/)}"
    Primitive.set_ivar(info, :given_name, name) unless name.empty?
    Primitive.set_ivar(info, :canonname, canonical_name&.freeze)
  end

  # All ones below zero, so that no test of an IPv6 prefix holds for another kind of address.
  def socket_ipv6_bits(info)
    info.ipv6? ? info.to_sockaddr.unpack("x8Q>2").then { |high, low| (high << 64) | low } : -1
  end

  def socket_use(socket, &block) = block_given? ? io_use(socket, &block) : socket

  def socket_for(info)
    socket = Socket.new(info.pfamily, info.socktype, info.protocol)
    io_closing_on_failure(socket) do
      socket.ipv6only! if info.ipv6?
      yield socket
    end
    socket
  end

  def socket_connected(remote, local, timeout)
    socket_for(remote) do |socket|
      socket.bind(local) if local
      socket_connect(socket, remote.to_sockaddr, nil, timeout)
    end
  end

  def socket_bound(info, backlog)
    socket_for(info) do |socket|
      socket.setsockopt(Socket::SOL_SOCKET, Socket::SO_REUSEADDR, 1) unless info.unix?
      socket.bind(info)
      socket.listen(backlog) if backlog
    end
  end

  # The block's result for the first candidate that it does not fail on.
  def socket_first_working(candidates)
    candidates.each_with_index do |candidate, index|
      return yield candidate
    rescue SystemCallError, IO::TimeoutError
      raise if index == candidates.size - 1
    end
  end
end
