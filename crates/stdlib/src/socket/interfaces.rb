# The machine's network interfaces.
class Socket
  class Ifaddr
    singleton_class.undef_method :new

    attr_reader :name, :ifindex, :flags, :addr, :netmask

    def broadaddr = (@other_end if @flags & Primitive::IFF_BROADCAST != 0)
    def dstaddr = (@other_end if @flags & Primitive::IFF_POINTOPOINT != 0)
    def inspect = "#<#{self.class} #{@name}#{" #{@addr.inspect_sockaddr}" if @addr}>"
  end

  def self.getifaddrs
    Primitive.sys(Primitive.sys_interfaces, "getifaddrs").map do |name, index, flags, *addresses|
      addresses = addresses.map { |host, scope| Addrinfo.ip(scope == 0 ? host : "#{host}%#{scope}") if host }
      fields = %i[name ifindex flags addr netmask other_end].zip([name, index, flags, *addresses])
      Primitive.allocate(Ifaddr).tap { |interface| fields.each { |field, value| Primitive.set_ivar(interface, field, value) } }
    end
  end

  def self.ip_address_list
    getifaddrs.filter_map { |interface| interface.addr if interface.addr&.ip? && interface.flags & Primitive::IFF_UP != 0 }
  end
end
