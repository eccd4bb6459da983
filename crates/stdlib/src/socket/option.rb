# The value of a socket option.
class Socket::Option
  class << self
    def int(family, level, name, number) = new(family, level, name, [Primitive.to_c_int(number)].pack("i"))
    def byte(family, level, name, number) = new(family, level, name, [number].pack("C"))
    def bool(family, level, name, flag) = int(family, level, name, flag ? 1 : 0)

    def linger(enabled, seconds)
      enabled = enabled ? 1 : 0 unless Primitive.is_a?(enabled, Integer)
      new(:UNSPEC, :SOCKET, :LINGER, [enabled, seconds].pack("ii"))
    end
  end

  attr_reader :family, :level, :optname, :data
  alias to_s data

  def initialize(family, level, name, data)
    @family = Primitive.socket_family(family)
    @level = Primitive.socket_level(@family, level)
    @optname = Primitive.socket_option_name(@family, @level, name)
    @data = Primitive.to_str(data)
  end

  def unpack(template) = @data.unpack(template)
  def int = Primitive.socket_sized(@data, 4, "int").unpack1("i")
  def byte = Primitive.socket_sized(@data, 1, "char").unpack1("C")
  def bool = (@data.bytesize == 1 ? byte : int) != 0

  def linger
    unless @level == Socket::SOL_SOCKET && @optname == Socket::SO_LINGER
      raise TypeError, "linger socket option expected"
    end

    enabled, seconds = Primitive.socket_sized(@data, 8, "struct linger").unpack("ii")
    [{ 0 => false, 1 => true }.fetch(enabled, enabled), seconds]
  end

  def inspect
    value = if @level == Socket::SOL_SOCKET && @optname == Socket::SO_LINGER && @data.bytesize == 8
              enabled, seconds = unpack("ii")
              "#{{ 0 => "off", 1 => "on" }.fetch(enabled) { "on(#{enabled})" }} #{seconds}sec"
            else
              @data.bytesize == 4 ? int : @data.dump
            end
    "#<#{self.class}: #{Primitive.socket_describe(@family, @level, @optname, "SO_")} #{value}>"
  end
end

class << Primitive
  def socket_sized(data, size, type)
    unless data.bytesize == size
      raise TypeError, "size differ.  expected as sizeof(#{type})=#{size} but #{data.bytesize}"
    end

    data
  end

  def socket_describe(family, level, name, own_prefix)
    prefix = socket_prefix(family, level, own_prefix)
    [
      family == Socket::AF_UNIX ? "UNIX" : socket_constant_name(family, "AF_") || "family:#{family}",
      level == Socket::SOL_SOCKET ? "SOCKET" : prefix&.chop || "level:#{level}",
      (prefix && socket_constant_name(name, prefix)) || "optname:#{name}"
    ].join(" ")
  end
end
