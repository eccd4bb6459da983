# How a process ended.
class Process::Status
  class << self
    undef_method :new

    def wait(pid = -1, flags = 0)
      Primitive.process_wait(pid, flags)
    rescue SystemCallError => error
      Primitive.process_status(-1, 0).tap { |status| Primitive.set_ivar(status, :error, error) }
    end
  end

  attr_reader :pid

  def to_i = @bits
  def ==(other) = @bits == (Primitive.is_a?(other, Process::Status) ? other.to_i : other)
  def exited? = @bits & 0x7f == 0
  def stopped? = @bits & 0xff == 0x7f
  def signaled? = (@bits & 0x7f).between?(1, 0x7e)
  def coredump? = signaled? && @bits & 0x80 != 0
  def exitstatus = ((@bits >> 8) & 0xff if exited?)
  def stopsig = ((@bits >> 8) & 0xff if stopped?)
  def termsig = (@bits & 0x7f if signaled?)
  def success? = (exitstatus == 0 if exited?)
  def inspect = "#<#{self.class}: #{self}>"

  def to_s
    return "pid #{@pid} exit #{exitstatus}" if exited?

    number = stopsig || termsig
    name = number && Signal.signame(number)
    signal = name ? "SIG#{name} (signal #{number})" : "signal #{number}"
    "pid #{@pid} #{"stopped " if stopped?}#{signal}#{" (core dumped)" if coredump?}"
  end
end

class << Primitive
  def process_status(pid, bits)
    status = Primitive.allocate(Process::Status)
    Primitive.set_ivar(status, :pid, pid)
    Primitive.set_ivar(status, :bits, bits)
    status
  end
end
