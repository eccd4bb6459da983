# Directories.
class Dir
  include Enumerable

  class << self
    def pwd = Primitive.sys(Primitive.sys_getcwd, "getcwd").force_encoding(Encoding.default_external)
    alias getwd pwd
    def exist?(path) = File.directory?(path)

    def mkdir(path, mode = 0o777)
      Primitive.dir_call(path, "dir_s_mkdir") { Primitive.sys_mkdir(it, Primitive.to_c_int(mode)) }
    end

    def rmdir(path) = Primitive.dir_call(path, "dir_s_rmdir") { Primitive.sys_rmdir(it) }
    alias delete rmdir
    alias unlink rmdir
    def chroot(path) = Primitive.dir_call(path, "dir_s_chroot") { Primitive.sys_chroot(it) }

    def entries(path, encoding: nil)
      Primitive.dir_names(Primitive.dir_call(path, "dir_initialize") { Primitive.sys_entries(it) }, encoding)
    end

    def children(path, encoding: nil) = Primitive.dir_children(entries(path, encoding:))

    def empty?(path)
      Primitive.file_stat(Primitive.to_path(path), true, "rb_dir_s_empty_p").directory? && entries(path).size <= 2
    end

    def fchdir(fd, &block) = Primitive.dir_change(Primitive.to_c_int(fd), &block)
    def for_fd(fd) = Primitive.dir_attach(allocate, Primitive.to_c_int(fd))

    def open(path, **options)
      dir = new(path, **options)
      return dir unless block_given?

      begin
        yield dir
      ensure
        dir.close
      end
    end

    def foreach(path, **options, &block)
      return Primitive.enumerator(self, :foreach, path, **options) unless block_given?

      entries(path, **options).each(&block)
      nil
    end

    def each_child(path, **options, &block)
      return Primitive.enumerator(self, :each_child, path, **options) unless block_given?

      children(path, **options).each(&block)
      nil
    end

    def chdir(path = ENV["HOME"] || ENV["LOGDIR"] || raise(ArgumentError, "HOME/LOGDIR not set"))
      path = Primitive.to_path(path)
      block_given? ? Primitive.dir_change(path) { yield path } : Primitive.dir_change(path)
    end

    def home(user = nil)
      user = Primitive.to_str(user) unless user.nil?
      own = user.nil? || user.empty?
      home = (Primitive.sys_getenv("HOME") if own) || Primitive.sys_user(own ? Process.uid : user)&.at(5)
      unless home
        raise ArgumentError, own ? "couldn't find HOME for uid '#{Process.uid}'" : "user #{user} doesn't exist"
      end

      home.force_encoding(Encoding.default_external)
    end
  end

  def initialize(path, encoding: nil)
    @path = Primitive.to_path(path).dup
    @encoding = encoding && Primitive.to_encoding(encoding)
    fd = Primitive.sys_retrying(@path, "dir_initialize") { Primitive.sys_open(@path, Primitive::O_DIRECTORY, 0) }
    Primitive.dir_attach(self, fd)
  end

  def path = @path&.dup
  alias to_path path
  def inspect = "#<#{Primitive.class_name(self)}:#{@path}>"
  def close = @stream.close
  def tell = fileno && @position
  alias pos tell
  def children = Primitive.dir_children(Primitive.dir_names(Primitive.sys_retrying { Primitive.sys_entries(fileno) }, @encoding))
  def chdir(&block) = Primitive.dir_change(fileno, &block)

  def fileno
    raise IOError, @stream ? "closed directory#{Primitive.heap_note(@stream)}" : "uninitialized Dir" if @stream.nil? || @stream.closed?

    @stream.fileno
  end

  def read
    fd = fileno
    @names ||= Primitive.dir_names(Primitive.sys_retrying { Primitive.sys_entries(fd) }, @encoding)
    @names[(@position += 1) - 1].dup if @position.between?(0, @names.size - 1)
  end

  def seek(position)
    @position = fileno && Primitive.to_long(position)
    self
  end

  def pos=(position)
    seek(position)
  end

  def rewind
    @names = nil
    seek(0)
  end

  def each
    return Primitive.enumerator(self, :each) unless block_given?

    rewind
    while (name = read)
      yield name
    end
    self
  end

  def each_child(&block)
    return Primitive.enumerator(self, :each_child) unless block_given?

    children.each(&block)
    self
  end
end

class << Primitive
  def dir_call(path, function)
    path = Primitive.to_path(path)
    sys_retrying(path, function) { yield path }
  end

  def dir_attach(dir, fd)
    raise Errno::ENOTDIR, "fdopendir" unless file_stat_from(sys(Primitive.sys_stat(fd, true), "fdopendir")).directory?

    Primitive.set_ivar(dir, :stream, io_wrap(IO, fd, Primitive::IO_READABLE))
    Primitive.set_ivar(dir, :position, 0)
    dir
  end

  def dir_names(names, encoding)
    encoding = Primitive.to_encoding(encoding || @default_external)
    names.map! { |name| external_string(name, encoding) }
  end

  def dir_children(names) = names.reject { |name| name.bytesize <= 2 && (name == "." || name == "..") }

  # `target` is a path or a descriptor.
  def dir_change(target)
    outer_thread = @visiting_thread if @visiting_thread&.alive?
    raise "conflicting chdir during another chdir block" if outer_thread && !Primitive.identical?(outer_thread, Thread.current)

    if outer_thread && !block_given?
      Primitive.warn("conflicting chdir during another chdir block\n#{@visit_place&.path}:#{@visit_place&.lineno}: warning: here")
    end
    previous = Dir.pwd if block_given?
    if Primitive.is_a?(target, String)
      sys(Primitive.sys_chdir(target), target, "chdir_path")
    else
      sys(Primitive.sys_chdir(target), "fchdir")
    end
    return 0 unless block_given?

    begin
      @visit_place = caller_locations(0, 1).first unless outer_thread
      @visiting_thread = Thread.current
      yield
    ensure
      @visiting_thread = outer_thread
      sys(Primitive.sys_chdir(previous), previous, "chdir_path")
    end
  end
end
