# Constants by name, and looking up hosts and services.
class SocketError < StandardError
end

class BasicSocket < IO
end

class Socket < BasicSocket
  module Constants
  end
  Primitive.socket_define_constants(Constants)
  include Constants

  class ResolutionError < SocketError
    attr_reader :error_code
  end

  class << self
    def gethostname = Primitive.etc_uname[1]

    def getaddrinfo(host, service, family = nil, type = nil, protocol = nil, flags = nil, reverse_lookup = nil)
      reverse = Primitive.socket_reverses?(reverse_lookup, BasicSocket)
      Addrinfo.getaddrinfo(host, service, family, type, protocol, flags).map do |info|
        [*Primitive.socket_ip_fields(info.to_sockaddr, reverse), info.pfamily, info.socktype, info.protocol]
      end
    end

    def getnameinfo(address, flags = nil)
      if (fields = Primitive.try_ary(address))
        raise ArgumentError, "array size should be 3 or 4, #{fields.size} given" if fields.size < 3

        address = Addrinfo.getaddrinfo(fields[3] || fields[2], fields[1], fields[0], :DGRAM).first
      end
      Primitive.socket_name_info(Primitive.socket_address(address), flags || 0)
    end

    def getservbyname(service, protocol = "tcp")
      Addrinfo.getaddrinfo(nil, Primitive.to_str(service), :INET, protocol == "udp" ? :DGRAM : :STREAM).first.ip_port
    rescue SocketError
      raise SocketError, "no such service #{service}/#{protocol}"
    end

    def getservbyport(port, protocol = "tcp")
      port = Primitive.to_long(port)
      unless port.between?(0, 0xffff)
        raise RangeError, "integer #{port} too #{port < 0 ? "small" : "big"} to convert into 'int16_t'"
      end

      flags = NI_NUMERICHOST | (protocol == "udp" ? NI_DGRAM : 0)
      name = Primitive.socket_name_info(sockaddr_in(port, "127.0.0.1"), flags)[1]
      name == port.to_s ? raise(SocketError, "no such service for port #{port}/#{protocol}") : name
    end

    # A number is the same port for every type of socket, so one type is enough to ask for.
    def sockaddr_in(port, host)
      Primitive.socket_numeric_address(host, port) ||
        Addrinfo.getaddrinfo(host, port || 0, nil, (SOCK_STREAM if Integer === port)).first.to_sockaddr
    end
    alias pack_sockaddr_in sockaddr_in

    def sockaddr_un(path)
      path = Primitive.to_str(path)
      if path.bytesize > 108
        raise ArgumentError, "too long unix socket path (#{path.bytesize} bytes given but 108 bytes max)"
      end

      [AF_UNIX, path].pack(path.empty? || path.start_with?("\0") ? "Sa*" : "Sa108")
    end
    alias pack_sockaddr_un sockaddr_un

    def unpack_sockaddr_in(address)
      address = Primitive.socket_address(address)
      host = Primitive.socket_numeric_host(address) and return [Primitive.socket_port_of(address), host]

      info = Addrinfo.new(address)
      info.ip? ? info.ip_unpack.reverse : raise(ArgumentError, "not an AF_INET/AF_INET6 sockaddr")
    end

    def unpack_sockaddr_un(address)
      info = Addrinfo.new(Primitive.socket_address(address))
      info.unix? ? info.unix_path : raise(ArgumentError, "not an AF_UNIX sockaddr")
    end
  end
end

class << Primitive
  # A number, or the constant that a name stands for with or without one of the prefixes.
  def socket_constant(value, what, *prefixes)
    name = Primitive.is_a?(value, Symbol) ? value.name : Primitive.try_str(value)
    return to_c_int(value) unless name

    candidates = prefixes.map { |prefix| name.start_with?(prefix) ? name : prefix + name }
    known = candidates.find do |candidate|
      candidate.match?(/\A\w+\z/) && Socket::Constants.const_defined?(candidate, false)
    end
    known ? Socket::Constants.const_get(known) : raise(SocketError, "unknown #{what}: #{name}")
  end

  def socket_constant_name(number, prefix)
    names = Socket::Constants.constants.select { |name| name.start_with?(prefix) }
    names.find { |name| Socket::Constants.const_get(name) == number }&.name&.delete_prefix(prefix)
  end

  def socket_family(family) = Integer === family ? to_c_int(family) : socket_constant(family, "socket domain", "AF_", "PF_")
  def socket_type(type) = Integer === type ? to_c_int(type) : socket_constant(type, "socket type", "SOCK_")
  def socket_ip_family?(family) = family == Socket::AF_INET || family == Socket::AF_INET6

  def socket_level(family, level)
    if [:SOCKET, :SOL_SOCKET, "SOCKET", "SOL_SOCKET"].include?(Primitive.try_str(level) || level)
      return Socket::SOL_SOCKET
    end

    socket_constant(level, "protocol level", *("IPPROTO_" if socket_ip_family?(family)))
  end

  # What the names of options, or of control messages, start with at a level.
  def socket_prefix(family, level, own = "SO_")
    return own if level == Socket::SOL_SOCKET
    return unless socket_ip_family?(family)

    %w[IP IPV6 TCP UDP].find { |name| Socket::Constants.const_get("IPPROTO_#{name}") == level }&.then { "#{it}_" }
  end

  def socket_option_name(family, level, name, own = "SO_")
    prefix = socket_prefix(family, level, own)
    prefix ? socket_constant(name, "socket level option name", prefix) : to_c_int(name)
  end

  def socket_address(address) = Primitive.is_a?(address, Addrinfo) ? address.to_sockaddr : Primitive.to_str(address)

  def socket_resolved(result, function)
    return result unless Primitive.is_a?(result, Integer)

    error = Socket::ResolutionError.new("#{function}: #{Primitive.socket_error_text(result)}")
    Primitive.set_ivar(error, :error_code, result)
    raise error
  end

  def socket_name_info(address, flags)
    socket_resolved(Primitive.socket_getnameinfo(address, to_c_int(flags)), "getnameinfo").each do |name|
      name.force_encoding(Encoding::US_ASCII)
    end
  end

  def socket_reverses?(choice, owner)
    case choice
    when nil then !owner.do_not_reverse_lookup
    when true, :hostname then true
    when false, :numeric then false
    else raise ArgumentError, "invalid reverse_lookup flag: #{Primitive.inspect(choice)}"
    end
  end

  # `[family, port, name, address]`
  def socket_ip_fields(address, reverse)
    info = Addrinfo.new(address)
    name = reverse ? info.getnameinfo[0] : info.ip_address
    [info.ipv4? ? "AF_INET" : "AF_INET6", info.ip_port, name, info.ip_address]
  end
end
