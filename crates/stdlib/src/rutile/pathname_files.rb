# Pathname: what touches the file system.
class Pathname
  def self.getwd = new(Dir.getwd)
  def self.pwd = getwd

  def self.glob(*arguments, **options, &)
    Primitive.give_paths(Dir.glob(*arguments, **options).map { |name| new(name) }, &)
  end

  def glob(*arguments, **options, &)
    Primitive.give_paths(Dir.glob(*arguments, **options, base: path).map { |name| self + name }, &)
  end

  %i[atime birthtime blockdev? chardev? ctime directory? executable? executable_real? exist? file? ftype grpowned? lstat
     mtime owned? pipe? readable? readable_real? setgid? setuid? size size? socket? stat sticky? symlink?
     world_readable? world_writable? writable? writable_real? zero?].each do |name|
    define_method(name) { File.public_send(name, path) }
  end

  def binread(...) = File.binread(path, ...)
  def binwrite(...) = File.binwrite(path, ...)
  def open(...) = File.open(path, ...)
  def read(...) = File.read(path, ...)
  def readlines(...) = File.readlines(path, ...)
  def sysopen(...) = File.sysopen(path, ...)
  def write(...) = File.write(path, ...)
  def each_line(...) = File.foreach(path, ...)
  def chmod(mode) = File.chmod(mode, path)
  def lchmod(mode) = File.lchmod(mode, path)
  def chown(owner, group) = File.chown(owner, group, path)
  def lchown(owner, group) = File.lchown(owner, group, path)
  def utime(accessed, modified) = File.utime(accessed, modified, path)
  def lutime(accessed, modified) = File.lutime(accessed, modified, path)
  def make_link(target) = File.link(target, path)
  def make_symlink(target) = File.symlink(target, path)
  def rename(destination) = File.rename(path, destination)
  def truncate(length) = File.truncate(path, length)
  def readlink = self.class.new(File.readlink(path))
  def expand_path(...) = self.class.new(File.expand_path(path, ...))
  def realdirpath(...) = self.class.new(File.realdirpath(path, ...))
  def realpath(...) = self.class.new(File.realpath(path, ...))
  def empty? = directory? ? Dir.empty?(path) : File.empty?(path)
  def entries = Dir.entries(path).map { |name| self.class.new(name) }
  def each_child(with_directory = true, &) = children(with_directory).each(&)
  def mkdir(...) = Dir.mkdir(path, ...)
  def rmdir = Dir.rmdir(path)
  def opendir(&) = Dir.open(path, &)
  def unlink = directory? && !symlink? ? rmdir : File.unlink(path)
  alias delete unlink

  def children(with_directory = true)
    Dir.children(path).map { |name| self.class.new(with_directory && path != "." ? File.join(path, name) : name) }
  end

  def each_entry
    block_given? ? Dir.foreach(path) { |name| yield self.class.new(name) } : to_enum(:each_entry)
  end

  def mountpoint?
    own = lstat
    above = parent.lstat
    own.dev != above.dev || own.ino == above.ino
  rescue Errno::ENOENT
    false
  end

  def mkpath(mode: nil)
    ascend.take_while { |folder| !folder.directory? }.reverse_each do |folder|
      folder.mkdir(mode || 0o777)
      folder.chmod(mode) if mode
    rescue SystemCallError
      raise unless folder.directory?
    end
    self
  end
end

class << Primitive
  def give_paths(paths, &)
    return paths unless block_given?

    paths.each(&)
    nil
  end
end
