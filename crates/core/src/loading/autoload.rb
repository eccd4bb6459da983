# While a thread autoloads a file, the autoload constants that the file defines are held back in a Hash,
# where only that thread sees them. Other threads wait, and never meet a class that is half defined.
class << Primitive
  # For each path being autoloaded, a lock and the constants held back.
  def autoloads = @autoloads ||= {}

  def held_constants(path)
    lock, held = autoloads[path]
    held if lock&.owned?
  end

  # The value in an Array, if this thread is autoloading `path` and has defined the constant.
  def held_constant(owner, name, path) = held_constants(path)&.[](owner)&.[](name)

  def hold_constant(owner, name, path, value)
    held = held_constants(path) or return false
    (held[owner] ||= {})[name] = [value]
  end

  # Whether reading a constant would make this thread load `path`.
  def autoload_pending?(path)
    return false if held_constants(path)

    resolved = resolve_feature(path)
    true != resolved && !loading_feature?(resolved)
  end

  # Searching $LOAD_PATH is slow, so it waits until a file of that name is being loaded.
  def requiring?(feature)
    stem = feature.rpartition("/").last.delete_suffix(".rb").delete_suffix(".so")
    feature_locks.any? { |path, _| path.b.include?(stem.b) } && loading_feature?(resolve_feature(feature))
  end

  def autoload_constant(owner, name, path)
    return held_constant(owner, name, path) if held_constants(path) || requiring?(path)

    lock, held = autoloads[path] ||= [Thread::Mutex.new, {}.compare_by_identity]
    lock.synchronize do
      next unless autoload_path(owner, name) == path

      main_object.__send__(:require, path)
      held.each { |holder, constants| constants.each { |key, (value)| settle_autoload(holder, key, value) } }
      abandon_autoload(owner, name)
    ensure
      held.clear
    end
    nil
  end
end

class Module
  def autoload(name, path) = Primitive.register_autoload(self, name, Primitive.feature_path(path))

  def autoload?(name, inherit = true)
    name = Primitive.to_sym(name)
    owner = inherit ? ancestors.find { |ancestor| Primitive.own_constant?(ancestor, name) } : self
    path = owner && Primitive.autoload_path(owner, name)
    path if path && Primitive.autoload_pending?(path)
  end
end

module Kernel
  module_function

  def autoload(name, path) = Primitive.register_autoload(Primitive.autoload_base, name, Primitive.feature_path(path))
  def autoload?(name, inherit = true) = Primitive.autoload_base.autoload?(name, inherit)
end
