class << Primitive
  def c_block_call(callback, receiver, name, *arguments, **keywords)
    exits = []
    receiver.__send__(name, *arguments, **keywords) do |*values, &block|
      result = Primitive.run_c_block(callback, values, block, exits)
      exits.empty? ? result : (break result)
    end
  end

  def c_proc(callback) = proc { |*values, &block| Primitive.run_c_block(callback, values, block) }
  def c_catch(callback, tag) = Kernel.catch(tag) { run_c_block(callback, [tag], nil) }
  def rb_throw_obj(tag, result) = Kernel.throw(tag, result)
  def c_at_exit(callback) = Kernel.at_exit { run_c_function(callback, false) }
  def c_at_end(callback) = (@c_exit_hooks ||= []) << proc { run_c_function(callback, false) }

  def c_enumerator(size, object, name, *arguments, **keywords)
    return enumerator(object, name, *arguments, **keywords) unless size

    made = enumerator(object, name, *arguments, **keywords) { Primitive.run_c_function(size, true, object, arguments, made) }
  end

  def rb_provide(feature) = provide_feature(feature)
  def rb_load(path, wraps) = Kernel.load(path, wraps)
end
