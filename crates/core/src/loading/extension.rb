# What `require` does with a `.so` file.
class << Primitive
  def load_extension(path) = cannot_load(path, "It is a C extension, and Rutile cannot load those. Use a pure-Ruby alternative.")
end
