class << Primitive
  def hook_c_variable(name, is_writable)
    getter, setter = :"read #{name}", :"write #{name}"
    owner = Primitive.class_of(Primitive)
    owner.define_method(getter) { access_c_variable(name) }
    owner.define_method(setter) { |value| access_c_variable(name, value) }
    define_global(name, getter, (setter if is_writable))
  end
end
