# The parts of the core that are loaded on first use, to keep start-up short.
Object.autoload(:Pathname, "rutile/pathname")
Object.autoload(:RubyVM, "rutile/ruby_vm")
Object.autoload(:TracePoint, "rutile/trace_point")
GC.autoload(:Profiler, "rutile/gc_profiler")
# Programs count on it, since CRuby loads it along with RubyGems.
Object.autoload(:RbConfig, "rbconfig")

module Kernel
  module_function

  def Pathname(path) = Pathname === path ? path : Pathname.new(path)

  def set_trace_func(handler) = Primitive.trace_with_function(self, :set_trace_func, handler, nil)

  def pp(*objects)
    Primitive.require_feature("pp")
    objects.each { |object| PP.pp(object) }
    objects.size <= 1 ? objects[0] : objects
  end
  # The pp gem defines it again, and is not to be warned.
  Primitive.expect_redefinition(self, :pp)
end

class Thread
  def set_trace_func(handler) = Primitive.trace_with_function(self, :set_trace_func, handler, self)
  def add_trace_func(handler) = Primitive.trace_with_function(self, :add_trace_func, handler, self)
end

class << Primitive
  def trace_with_function(...)
    require_feature("rutile/trace_point")
    set_trace_function(...)
  end
end
