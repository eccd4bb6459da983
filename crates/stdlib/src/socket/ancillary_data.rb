# A control message, sent or received beside a socket's data.
class Socket::AncillaryData
  class << self
    def int(family, level, type, number) = new(family, level, type, [Primitive.to_c_int(number)].pack("i"))

    def unix_rights(*streams)
      raise TypeError, "IO expected" unless streams.all?(IO)

      rights = new(:UNIX, :SOCKET, :RIGHTS, streams.map(&:fileno).pack("i*"))
      Primitive.set_ivar(rights, :unix_rights, streams.freeze) unless streams.empty?
      rights
    end

    def ip_pktinfo(address, index, local = address)
      address, local = [address, local].map { |one| Primitive.socket_address_of_family(one, Socket::AF_INET)[4, 4] }
      new(:INET, :IP, :PKTINFO, [index, local, address].pack("Ia4a4"))
    end

    def ipv6_pktinfo(address, index)
      address = Primitive.socket_address_of_family(address, Socket::AF_INET6)[8, 16]
      new(:INET6, :IPV6, :PKTINFO, [address, index].pack("a16I"))
    end
  end

  attr_reader :family, :level, :type, :data

  def initialize(family, level, type, data)
    @family = Primitive.socket_family(family)
    @level = Primitive.socket_level(@family, level)
    @type = Primitive.socket_option_name(@family, @level, type, "SCM_")
    @data = Primitive.to_str(data)
  end

  def int = Primitive.socket_sized(@data, 4, "int").unpack1("i")
  def unix_rights = Primitive.socket_expect(self, Socket::SOL_SOCKET, Socket::SCM_RIGHTS, "SCM_RIGHTS") && @unix_rights
  def ipv6_pktinfo = [ipv6_pktinfo_addr, ipv6_pktinfo_ifindex]

  def ipv6_pktinfo_ifindex
    Primitive.socket_expect(self, Socket::IPPROTO_IPV6, Socket::IPV6_PKTINFO, "IPV6_PKTINFO").unpack1("x16I")
  end

  def ipv6_pktinfo_addr = ipv6_pktinfo_ifindex && Addrinfo.new([Socket::AF_INET6, @data].pack("Sx6a16x4"), :INET6)
  def inspect = "#<#{self.class}: #{Primitive.socket_describe(@family, @level, @type, "SCM_")} #{@data.dump}>"

  def cmsg_is?(level, type)
    level = Primitive.socket_level(@family, level)
    type = Primitive.socket_option_name(@family, level, type, "SCM_")
    @level == level && @type == type
  end

  def ip_pktinfo
    data = Primitive.socket_expect(self, Socket::IPPROTO_IP, Socket::IP_PKTINFO, "IP_PKTINFO")
    index, *addresses = data.unpack("Ia4a4")
    local, address = addresses.map { |bytes| Addrinfo.new([Socket::AF_INET, bytes].pack("Sx2a4x8"), :INET) }
    [address, index, local]
  end

  def timestamp
    nanoseconds = @type == Socket::SCM_TIMESTAMPNS
    data = Primitive.socket_expect(self, Socket::SOL_SOCKET, nanoseconds ? @type : Socket::SCM_TIMESTAMP, "timestamp")
    Time.at(*data.unpack("q2"), nanoseconds ? :nsec : :usec)
  end
end

# A control message is its length, level and type, then its data, padded to a multiple of eight bytes.
class << Primitive
  def socket_expect(control, level, type, name)
    control.level == level && control.type == type ? control.data : raise(TypeError, "#{name} ancillary data expected")
  end

  def socket_address_of_family(address, family)
    address = socket_address(address)
    address.unpack1("S") == family ? address : raise(ArgumentError, "addr size different to the address family")
  end

  def socket_pack_control(socket, control)
    level, type, data = Primitive.try_ary(control) || [control.level, control.type, control.data]
    control = Socket::AncillaryData.new(socket.local_address.afamily, level, type, data)
    [16 + control.data.bytesize, control.level, control.type, control.data].pack("Jiia*x#{-control.data.bytesize % 8}")
  end

  # Descriptors that were not asked for are closed.
  def socket_unpack_controls(socket, bytes, takes_descriptors)
    controls = []
    while bytes && bytes.bytesize >= 16
      length, level, type = bytes.unpack("Jii")
      controls << (control = Socket::AncillaryData.new(socket.local_address.afamily, level, type, bytes[16...length]))
      if level == Socket::SOL_SOCKET && type == Socket::SCM_RIGHTS
        streams = control.data.unpack("i*").map { |fd| file_stat(fd).socket? ? Socket.for_fd(fd) : IO.for_fd(fd) }
        takes_descriptors ? Primitive.set_ivar(control, :unix_rights, streams.freeze) : streams.each(&:close)
      end
      bytes = bytes[(length + (-length % 8))..]
    end
    controls
  end
end
