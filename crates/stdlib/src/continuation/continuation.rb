class Continuation
  Primitive.undefine_allocator(self)
  singleton_class.undef_method :new

  def call(*values) = Primitive.continue(self, values.size > 1 ? values : values[0])
  alias [] call
end

module Kernel
  module_function

  def callcc(&) = Primitive.with_continuation(Continuation, &)
end
