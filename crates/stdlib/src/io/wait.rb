# IO#wait and its kin are in the core. This adds what only the library has.
class IO
  def ready? = !wait_readable(0).nil?
  def nread = ready? ? Primitive.io_buffer(self) : 0
end
