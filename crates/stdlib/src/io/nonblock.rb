# The non-blocking flag of a stream's descriptor.
class IO
  def nonblock? = Primitive.io_nonblocking?(fileno)

  def nonblock=(flag)
    Primitive.io_set_nonblocking(fileno, flag)
  end

  def nonblock(flag = true)
    raise ArgumentError, "called without block" unless block_given?

    previous = nonblock?
    begin
      self.nonblock = flag
      yield self
    ensure
      self.nonblock = previous unless closed?
    end
  end
end
