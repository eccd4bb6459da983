class << Primitive
  # The value in an Array, once any autoload has run. Privacy does not hold against C.
  def c_own_constant(outer, name) = (c_find_constant(outer, name) if own_constant?(outer, name))

  def c_open_class(outer, name, superclass, lacks_superclass)
    path = outer ? "#{outer}::#{name}" : name
    outer ||= Object
    if (found = c_own_constant(outer, name.to_sym))
      existing = found[0]
      raise TypeError, "#{path} is not a class (#{class_of(existing)})" unless Class === existing
      return existing if existing.superclass == superclass

      raise TypeError, "superclass mismatch for class #{path}#{" (#{existing.superclass} is given but was #{superclass})" if path != name}"
    end
    raise ArgumentError, "no super class for '#{path}'" if lacks_superclass

    open_class(outer, name.to_sym, superclass)
  end

  def c_open_module(outer, name)
    existing, = found = c_own_constant(outer, name.to_sym)
    return open_module(outer, name.to_sym) unless found
    return existing if Module === existing && !(Class === existing)

    raise TypeError, "#{"#{outer}::" unless outer == Object}#{name} is not a module (#{class_of(existing)})"
  end

  def c_module_method(name) = Module.instance_method(name)

  def rb_alias(owner, name, original)
    raise TypeError, "no class to make alias" if owner.nil?

    c_module_method(:alias_method).bind_call(owner, name, original)
  end
  alias rb_define_alias rb_alias

  def rb_define_attr(owner, name, reads, writes, _honours_visibility = false)
    c_module_method(:attr_reader).bind_call(owner, name) if reads
    c_module_method(:attr_writer).bind_call(owner, name) if writes
  end
  alias rb_attr rb_define_attr

  def rb_undef(owner, name)
    raise TypeError, "no class to undef method" if owner.nil?

    c_module_method(:undef_method).bind_call(owner, name)
  end

  def rb_remove_method(owner, name) = c_module_method(:remove_method).bind_call(owner, name)
end
