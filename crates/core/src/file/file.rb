# Files: opening them, and changing the file system.
class File
  class << self
    def stat(path) = Primitive.file_stat(Primitive.to_path(path), true, "rb_file_s_stat")
    def lstat(path) = Primitive.file_stat(Primitive.to_path(path), false, "rb_file_s_lstat")
    def ftype(path) = Primitive.file_stat(Primitive.to_path(path), false, "rb_file_s_ftype").ftype
    def atime(file) = Primitive.file_stat_of(file, "rb_file_s_atime").atime
    def mtime(file) = Primitive.file_stat_of(file, "rb_file_s_mtime").mtime
    def ctime(file) = Primitive.file_stat_of(file, "rb_file_s_ctime").ctime
    def birthtime(file) = Primitive.file_stat_of(file, "rb_file_s_birthtime").birthtime

    def delete(*paths) = Primitive.file_apply(paths) { |path| Primitive.sys_unlink(path) }
    alias unlink delete
    def rename(old, new) = Primitive.file_relate(old, new, "rb_file_s_rename") { |*paths| Primitive.sys_rename(*paths) }
    def link(old, new) = Primitive.file_relate(old, new, "rb_file_s_link") { |*paths| Primitive.sys_link(*paths) }

    def symlink(old, new)
      Primitive.file_relate(old, new, "rb_file_s_symlink") { |*paths| Primitive.sys_symlink(*paths) }
    end

    def chown(owner, group, *paths) = Primitive.file_chown(owner, group, paths, true)
    def lchown(owner, group, *paths) = Primitive.file_chown(owner, group, paths, false)
    def utime(access, change, *paths) = Primitive.file_utime(access, change, paths, true)
    def lutime(access, change, *paths) = Primitive.file_utime(access, change, paths, false)

    def chmod(mode, *paths)
      mode = Primitive.to_c_int(mode)
      Primitive.file_apply(paths) { |path| Primitive.sys_chmod(path, mode) }
    end

    def lchmod(mode, *paths)
      mode = Primitive.to_c_int(mode)
      Primitive.file_apply(paths) { |path| Primitive.sys_lchmod(path, mode) }
    end

    def readlink(path)
      path = Primitive.to_path(path)
      Primitive.external_string(Primitive.sys(Primitive.sys_readlink(path), path, "rb_readlink"))
    end

    def mkfifo(path, mode = 0o666)
      path = Primitive.to_path(path)
      Primitive.sys(Primitive.sys_mkfifo(path, Primitive.to_c_int(mode)), path, "rb_file_s_mkfifo")
    end

    def truncate(path, size)
      path = Primitive.to_path(path)
      size = Primitive.to_long(size)
      fd = Primitive.sys(Primitive.sys_open(path, File::WRONLY | File::NONBLOCK, 0), path, "rb_file_s_truncate")
      Primitive.io_use(Primitive.io_wrap(IO, fd, 0)) do
        Primitive.sys(Primitive.sys_truncate(fd, size), path, "rb_file_s_truncate")
      end
    end

    def umask(mask = (reading = true))
      previous = Primitive.sys_umask(reading ? 0o077 : Primitive.to_c_int(mask))
      Primitive.sys_umask(previous) if reading
      previous
    end
  end

  def initialize(target, mode = nil, permissions = nil, **options)
    if permissions.nil? && Primitive.responds_to?(target, :to_int)
      Primitive.io_initialize(self, target, mode, options)
    else
      Primitive.io_open_path(self, Primitive.to_path(target), mode, permissions, options)
    end
  end

  def size = Primitive.sys(Primitive.sys_stat(Primitive.io_fd(Primitive.io_flush(self)), true))[6]
  def atime = stat.atime
  def mtime = stat.mtime
  def ctime = stat.ctime
  def birthtime = stat.birthtime
  def lstat = Primitive.io_fd(self) && @path && File.lstat(@path)
  def chmod(mode) = Primitive.sys(Primitive.sys_chmod(fileno, Primitive.to_c_int(mode)), @path)

  def chown(owner, group)
    ids = [owner, group].map { |id| Primitive.to_long(id || -1) }
    Primitive.sys(Primitive.sys_chown(fileno, *ids, true), @path)
  end

  def truncate(size)
    size = Primitive.to_long(size)
    fd = Primitive.io_writable_fd(Primitive.io_flush(self))
    Primitive.io_give_back_input(self)
    Primitive.sys(Primitive.sys_truncate(fd, size), @path)
  end

  # A lock cannot be polled for, so one that is taken is tried again after ever longer pauses.
  def flock(operation)
    operation = Primitive.to_c_int(operation)
    Primitive.io_flush(self)
    pause = 0.001
    while (result = Primitive.sys_flock(fileno, operation)) == -Errno::EAGAIN::Errno
      return false if operation & File::LOCK_NB != 0

      Kernel.sleep(pause)
      pause = [pause * 2, 0.05].min
    end
    Primitive.sys(result, @path)
  end
end

class << Primitive
  def file_apply(paths)
    paths.map { |path| Primitive.to_path(path) }.each { |path| sys(yield(path), path, "apply2files") }.size
  end

  def file_relate(old, new, function)
    old = Primitive.to_path(old)
    new = Primitive.to_path(new)
    result = yield old, new
    return sys(result, new, "syserr_fail2_in") if result == -Errno::EEXIST::Errno

    sys(result, "(#{old.b}, #{new.b})".force_encoding(old.encoding), function)
  end

  def file_chown(owner, group, paths, follows)
    ids = [owner, group].map { |id| id.nil? ? -1 : Primitive.to_long(id) }
    file_apply(paths) { |path| Primitive.sys_chown(path, *ids, follows) }
  end

  def file_utime(access, change, paths, follows)
    times = [access, change].flat_map do |time|
      next [nil, nil] if time.nil?

      time = Time.at(time)
      [time.to_i, time.nsec]
    end
    file_apply(paths) { |path| Primitive.sys_utime(path, follows, *times) }
  end
end
