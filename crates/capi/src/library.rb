# Loading extensions. `@c_extensions` has the ids of those that this heap has loaded or inherited.
class << Primitive
  def run_extension(path)
    library = open_extension(path)
    prepare_for_c
    @c_extensions = [*@c_extensions, library].uniq
    start_extension(library, false)
  end

  # No other thread may call it before its statics are set.
  def load_inherited_extension(library)
    prepare_for_c
    atomically { start_extension(library, true) }
  end

  def load_inherited_extensions = @c_extensions.count { |library| load_inherited_extension(library) } > 0

  # An entry is a variable's name, "=", and a constant's path.
  def c_classes(entries)
    entries.map do |entry|
      path = entry.partition("=").last
      path == "fatal" ? Primitive.fatal_class : path.split("::").inject(Object) { |outer, name| outer.const_get(name) }
    end
  end

  # The records are those of finalizers. The second runs as the heap ends, and puts the real work after all others.
  def prepare_for_c
    return if @c_disposer

    @c_disposer = [nil, proc { dispose_of_deferred_data }]
    set_finalizer_record(@c_disposer, [nil, proc { set_finalizer_record(@c_disposer, [nil, proc { end_extensions }]) }])
  end

  def end_extensions
    dispose_of_all_data
    @c_exit_hooks&.pop&.call until @c_exit_hooks.nil? || @c_exit_hooks.empty?
  end
end
