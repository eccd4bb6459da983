# A file's status.
class File::Stat
  include Comparable

  def initialize(path)
    path = Primitive.to_path(path)
    @fields = Primitive.sys(Primitive.sys_stat(path, true), path, "rb_stat_init")
  end

  def mode = (@fields || raise(TypeError, "uninitialized File::Stat"))[0]
  def nlink = @fields[1]
  def uid = @fields[2]
  def gid = @fields[3]
  def blksize = @fields[4]
  def ino = @fields[5]
  def size = @fields[6]
  def blocks = @fields[7]
  def dev = @fields[8]
  def dev_major = @fields[9]
  def dev_minor = @fields[10]
  def rdev = @fields[11]
  def rdev_major = @fields[12]
  def rdev_minor = @fields[13]
  def atime = Time.at(@fields[14], @fields[15], :nsec)
  def mtime = Time.at(@fields[16], @fields[17], :nsec)
  def ctime = Time.at(@fields[18], @fields[19], :nsec)

  def birthtime
    raise NotImplementedError, "birthtime is unimplemented on this filesystem" unless @fields[20]

    Time.at(@fields[20], @fields[21], :nsec)
  end

  def ftype
    {
      1 => "fifo", 2 => "characterSpecial", 4 => "directory", 6 => "blockSpecial", 8 => "file", 10 => "link",
      12 => "socket"
    }.fetch(mode >> 12, "unknown")
  end

  def pipe? = mode >> 12 == 1
  def chardev? = mode >> 12 == 2
  def directory? = mode >> 12 == 4
  def blockdev? = mode >> 12 == 6
  def file? = mode >> 12 == 8
  def symlink? = mode >> 12 == 10
  def socket? = mode >> 12 == 12
  def setuid? = mode & 0o4000 != 0
  def setgid? = mode & 0o2000 != 0
  def sticky? = mode & 0o1000 != 0
  def zero? = size == 0
  def size? = (size unless size == 0)
  def owned? = uid == Process.euid
  def grpowned? = gid == Process.egid || Process.groups.include?(gid)
  def readable? = Primitive.file_permits?(self, 4, Process.euid, Process.egid)
  def writable? = Primitive.file_permits?(self, 2, Process.euid, Process.egid)
  def executable? = Primitive.file_permits?(self, 1, Process.euid, Process.egid)
  def readable_real? = Primitive.file_permits?(self, 4, Process.uid, Process.gid)
  def writable_real? = Primitive.file_permits?(self, 2, Process.uid, Process.gid)
  def executable_real? = Primitive.file_permits?(self, 1, Process.uid, Process.gid)
  def world_readable? = (mode & 0o777 if mode & 4 != 0)
  def world_writable? = (mode & 0o777 if mode & 2 != 0)
  def <=>(other) = (mtime <=> other.mtime if Primitive.is_a?(other, File::Stat))

  def inspect
    return "#<#{self.class}: uninitialized>" unless @fields

    "#<#{self.class} dev=0x#{dev.to_s(16)}, ino=#{ino}, mode=0#{mode.to_s(8)}, nlink=#{nlink}, " \
      "uid=#{uid}, gid=#{gid}, " \
      "rdev=0x#{rdev.to_s(16)}, size=#{size}, blksize=#{blksize}, blocks=#{blocks}, atime=#{atime.inspect}, " \
      "mtime=#{mtime.inspect}, ctime=#{ctime.inspect}#{", birthtime=#{birthtime.inspect}" if @fields[20]}>"
  end
end

class << Primitive
  def file_stat(target, follows = true, function = nil)
    file_stat_from(sys(Primitive.sys_stat(target, follows), (target if function), function))
  end

  def file_stat_from(fields) = Primitive.allocate(File::Stat).tap { |stat| Primitive.set_ivar(stat, :fields, fields) }

  # A path, or the descriptor of a stream.
  def file_target(file)
    io = IO.try_convert(file) unless Primitive.is_a?(file, String)
    io ? Primitive.io_fd(Primitive.io_flush(io)) : Primitive.to_path(file)
  end

  def file_stat_of(file, function)
    target = file_target(file)
    file_stat(target, true, (function if Primitive.is_a?(target, String)))
  end

  # The top four bits of its mode, or a negated errno.
  def file_type(file) = Primitive.sys_file_type(file_target(file), true)

  # Gives nil if there is no such file.
  def file_try_stat(file)
    fields = Primitive.sys_stat(file_target(file), true)
    file_stat_from(fields) unless sys_failed?(fields)
  end

  def file_accessible?(path, bit, effective) = Primitive.sys_access(Primitive.to_path(path), bit, effective) == 0

  def file_permits?(stat, bit, user, group)
    return stat.mode & 0o111 != 0 || bit != 1 if user == 0

    return (stat.mode >> 6) & bit != 0 if stat.uid == user

    (stat.mode >> (stat.gid == group || Process.groups.include?(stat.gid) ? 3 : 0)) & bit != 0
  end
end
