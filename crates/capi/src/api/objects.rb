class << Primitive
  def rb_obj_init_copy(object, original) = Kernel.instance_method(:initialize_copy).bind_call(object, original)
  def rb_obj_is_method(object) = Method === object || UnboundMethod === object
  def rb_obj_method_arity(object, name) = Kernel.instance_method(:method).bind_call(object, name).arity
  def rb_mod_method_arity(owner, name) = owner.instance_method(name).arity
  def rb_marshal_dump(object, port) = port.nil? ? Marshal.dump(object) : Marshal.dump(object, port)
  def rb_marshal_load(source) = Marshal.load(source)

  def rb_path_to_class(path)
    raise ArgumentError, "can't retrieve anonymous class #{path}" if path.empty? || path.start_with?("#")

    names = path.split("::")
    names.each_with_index.inject(Object) do |outer, (name, index)|
      found = c_own_constant(outer, name.to_sym)
      raise ArgumentError, "undefined class/module #{names[..index].join('::')}#{'::' if index < names.size - 1}" unless found
      raise TypeError, "#{path} does not refer to class/module" unless Module === found[0]

      found[0]
    end
  end
  alias rb_path2class rb_path_to_class

  def rb_gc_stat(key) = Symbol === key ? GC.stat(key) : GC.stat(key) && 0
  def rb_gc_latest_gc_info(key) = GC.latest_gc_info(key)
  def rb_define_finalizer(object, finalizer) = ObjectSpace.define_finalizer(object, finalizer)
  def rb_undefine_finalizer(object) = ObjectSpace.undefine_finalizer(object)
end
