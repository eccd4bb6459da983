class Module
  def initialize(&block)
    Primitive.class_exec(self, &block) if block
  end
end

class Class
  def self.new(superclass = Object, &block)
    created = Primitive.new_class(self, superclass)
    Primitive.class_exec(created, &block) if block
    created
  end

  undef_method :module_function, :refine, :prepend_features, :append_features, :extend_object
end

class Refinement
  undef_method :append_features, :prepend_features, :extend_object

  def include(*) = raise(TypeError, "Refinement#include has been removed")
  def prepend(*) = raise(TypeError, "Refinement#prepend has been removed")
end

class << Primitive.main_object
  def to_s = "main"
  alias inspect to_s

  private

  def include(*modules) = (@wrapper || Object).include(*modules)
  def define_method(...) = Object.define_method(...)
  def ruby2_keywords(*names) = Object.__send__(:ruby2_keywords, *names)
end

class << Primitive
  # What `&value` passes where refinements are active.
  def refined_block(value, context)
    if Symbol === value
      lambda do |receiver, *args, **keywords, &block|
        Primitive.refined_send(context, receiver, value, *args, **keywords, &block)
      end
    else
      refined_call(context, value, :to_proc)
    end
  end
end
