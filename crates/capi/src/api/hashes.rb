class << Primitive
  def rb_hash_dup(hash) = allocate(class_of(hash)).replace(hash)

  def rb_hash(object)
    code = to_int(object.__send__(:hash))
    code.bit_length < 63 ? code : code.hash
  end
end
