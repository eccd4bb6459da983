# The parts of the core that are loaded on first use, to keep start-up short.
Object.autoload(:Pathname, "rutile/pathname")
Object.autoload(:RubyVM, "rutile/ruby_vm")
# Programs count on it, since CRuby loads it along with RubyGems.
Object.autoload(:RbConfig, "rbconfig")

class Binding
  # It gives way to irb's own method.
  def irb(...)
    Binding.remove_method(:irb)
    Primitive.main_object.__send__(:require, "irb")
    irb(...)
  end
end

module Kernel
  module_function

  def Pathname(path) = Pathname === path ? path : Pathname.new(path)

  def pp(*objects)
    Primitive.require_feature("pp")
    objects.each { |object| PP.pp(object) }
    objects.size <= 1 ? objects[0] : objects
  end
end
