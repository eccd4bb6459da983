# Paths.
class File
  SEPARATOR = Separator = "/".freeze
  ALT_SEPARATOR = nil
  PATH_SEPARATOR = ":".freeze

  class << self
    def path(path) = Primitive.string_copy(Primitive.to_path(path))
    def extname(path) = Primitive.path_extname(path)
    def absolute_path?(path) = Primitive.to_path(path).start_with?("/")
    def absolute_path(path, directory = nil) = Primitive.path_absolute(Primitive.to_path(path), directory, false)
    def expand_path(path, directory = nil) = Primitive.path_absolute(Primitive.to_path(path), directory, true)
    def join(*parts) = Primitive.path_join(parts)

    def split(path)
      path = Primitive.to_path(path)
      [Primitive.path_dirname(path, 1), Primitive.path_basename(path)]
    end

    def dirname(path, levels = 1)
      levels = Primitive.to_c_int(levels)
      raise ArgumentError, "negative level: #{levels}" if levels < 0

      Primitive.path_dirname(path, levels)
    end

    def basename(path, suffix = (whole = true))
      name = Primitive.path_basename(path)
      return name if whole

      suffix = Primitive.path_fragment(Primitive.to_str(suffix))
      suffix = Primitive.path_extname(name) if suffix == ".*"
      name == suffix || !Encoding.compatible?(name, suffix) ? name : name.delete_suffix(suffix)
    end

    def realpath(path, directory = nil)
      path = Primitive.path_within(path, directory)
      real = Primitive.sys_realpath(path)
      real = Primitive.path_of_last_link(path) if real == -Errno::ENOENT::Errno && symlink?(path) && exist?(path)
      real = Primitive.sys(real, path, "rb_check_realpath_internal")
      real.force_encoding(path.encoding)
      real.valid_encoding? ? real : real.b
    end

    def realdirpath(path, directory = nil)
      path = Primitive.path_within(path, directory)
      return realpath(path) unless Primitive.sys_realpath(path) == -Errno::ENOENT::Errno

      parent = realpath(dirname(path))
      symlink?(path) ? realdirpath(readlink(path), parent) : join(parent, basename(path))
    end

    def fnmatch(pattern, path, flags = 0)
      flags = Primitive.to_c_int(flags)
      pattern = Primitive.to_c_string(pattern)
      path = Primitive.to_path(path)
      patterns = flags & File::FNM_EXTGLOB == 0 ? [pattern] : Primitive.glob_expand_braces(pattern, flags)
      patterns.any? { |one| Primitive.path_matches?(one, path, flags) }
    end
    alias fnmatch? fnmatch
  end
end

class << Primitive
  def path_within(path, directory)
    path = Primitive.to_path(path)
    if directory.nil? || path.start_with?("/")
      path
    else
      path_join([Primitive.to_path(directory), path]).force_encoding(path.encoding)
    end
  end

  def path_absolute(path, directory, expands_home)
    encoding = path.encoding
    if expands_home && path.start_with?("~")
      user, _, rest = path.b[1..].partition("/")
      home = Dir.home(user.force_encoding(encoding))
      raise ArgumentError, "non-absolute home" unless home.start_with?("/")

      encoding = home.encoding if path.ascii_only?
      path = "#{home.b.chomp("/")}/#{rest}".force_encoding(encoding)
    elsif !path.start_with?("/")
      base = directory.nil? ? Dir.pwd : path_absolute(Primitive.to_path(directory), nil, expands_home)
      path = base.end_with?("/") ? base + path : "#{base}/#{path}"
      path.force_encoding(encoding) if path.ascii_only?
    end
    Primitive.path_normalize(path)
  end

  def path_fragment(text) = text.encoding.ascii_compatible? ? to_c_string(text) : Primitive.to_path(text)

  # With a default internal encoding, names are read in that, so they must be turned back.
  def path_externalized(path)
    path.encoding == Encoding::BINARY ? path : path.encode(Encoding.default_external)
  rescue EncodingError
    path
  end

  # A link under /proc may lead to what has no name, such as a pipe. The last link then stands for it.
  def path_of_last_link(path)
    path = File.join(File.realpath(File.dirname(path)), File.basename(path))
    target = File.absolute_path(File.readlink(path), File.dirname(path))
    File.exist?(target) ? path_of_last_link(target) : path
  end

  def path_join_nested(parts)
    Primitive.guard_recursion(:join, parts) do |recursive|
      recursive ? raise(ArgumentError, "recursive array") : path_join(parts)
    end
  end
end
