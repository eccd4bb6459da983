# Opening, closing and describing streams.
class IO
  include File::Constants
  include Enumerable

  READABLE = 1
  PRIORITY = 2
  WRITABLE = 4

  module WaitReadable
  end

  module WaitWritable
  end

  class TimeoutError < IOError
  end

  class EAGAINWaitReadable < Errno::EAGAIN
    include WaitReadable
  end

  class EAGAINWaitWritable < Errno::EAGAIN
    include WaitWritable
  end

  class EINPROGRESSWaitReadable < Errno::EINPROGRESS
    include WaitReadable
  end

  class EINPROGRESSWaitWritable < Errno::EINPROGRESS
    include WaitWritable
  end

  EWOULDBLOCKWaitReadable = EAGAINWaitReadable
  EWOULDBLOCKWaitWritable = EAGAINWaitWritable

  class << self
    def new(*arguments, **options)
      Primitive.warn("#{self}::new() does not take block; use #{self}::open() instead") if block_given?
      super(*arguments, **options, &nil)
    end

    def for_fd(fd, mode = nil, **options) = Primitive.io_initialize(allocate, fd, mode, options)

    def open(*arguments, **options, &block)
      io = new(*arguments, **options)
      block_given? ? Primitive.io_use(io, &block) : io
    end

    def sysopen(path, mode = nil, permissions = nil)
      Primitive.io_open_fd(Primitive.to_path(path), Primitive.io_mode(mode, {}).flags, permissions)
    end

    def try_convert(object) = (Primitive.to_io(object, true) if Primitive.responds_to?(object, :to_io))

    def pipe(external = nil, internal = nil, **options)
      reading, writing = Primitive.sys_retrying { Primitive.sys_pipe }
      ends = [Primitive.io_pipe_end(allocate, reading, RDONLY), Primitive.io_pipe_end(allocate, writing, WRONLY)]
      is_plain = !external && !internal && options.empty?
      ends[1].sync = true
      Primitive.io_closing_on_failure(*ends) do
        next if is_plain && !Encoding.default_internal

        ends.each(&:binmode) if options[:binmode]
        Primitive.io_set_external(ends[1], nil) if external && options[:binmode]
        Primitive.io_set_encoding(ends[0], external, internal, options) if external || !options[:binmode]
      end
      return ends unless block_given?

      begin
        yield ends
      ensure
        ends.each { |io| io.close unless io.closed? }
      end
    end
  end

  def initialize(fd, mode = nil, **options)
    Primitive.io_initialize(self, fd, mode, options)
  end

  def initialize_copy(other)
    return self if equal?(other)

    other = Primitive.to_io(other)
    Primitive.io_settle(other)
    fd = Primitive.sys_retrying { Primitive.sys_dup(Primitive.io_fd(other)) }
    Primitive.io_attach(self, fd, Primitive.io_flags(other))
    Primitive.io_set_flag(self, Primitive::IO_AUTOCLOSE, true)
    Primitive.io_copy_settings(self, other)
    @write_side = Primitive.ivar(other, :write_side)&.dup
    @write_lock = @waiting_fibers = @decoder = @encoder = nil
    self
  end

  def reopen(target, mode = nil, **options)
    Primitive.check_frozen(self)
    other = IO.try_convert(target) if mode.nil? && options.empty?
    other ? Primitive.io_reopen(self, other) : Primitive.io_reopen_path(self, Primitive.to_path(target), mode, options)
    self
  end

  def close
    @write_side&.close
    return if Primitive.io_closed?(self)

    Primitive.io_release(self)
    Primitive.process_reap(@pid) if @pid
    nil
  end

  def close_read
    return if Primitive.io_closed?(self)

    if @write_side
      Primitive.io_release(self)
      Primitive.io_set_flag(@write_side, Primitive::IO_AUTOCLOSE, false)
      Primitive.io_attach(self, @write_side.fileno, Primitive.io_flags(@write_side) | Primitive::IO_AUTOCLOSE)
      @write_side = nil
    elsif Primitive.io_writable?(self) && !(@pid && Primitive.io_flags(self) & Primitive::IO_READABLE == 0)
      raise IOError, "closing non-duplex IO for reading"
    elsif !Primitive.io_writable?(self)
      close
    end
    nil
  end

  def close_write
    return if Primitive.io_closed?(self)

    if @write_side
      @write_side.close
      @write_side = nil
    elsif Primitive.io_flags(self) & Primitive::IO_READABLE == 0
      close
    elsif !@pid
      raise IOError, "closing non-duplex IO for writing"
    end
    nil
  end

  attr_reader :timeout

  def timeout=(seconds)
    Primitive.io_interval(seconds)
    @timeout = seconds
  end

  def closed? = @is_closing || Primitive.io_closed?(self)
  def to_io = self
  def path = @path&.dup
  alias to_path path
  def pid = Primitive.io_fd(self) && @pid
  def tty? = Primitive.sys_isatty(Primitive.io_fd(self))
  alias isatty tty?
  def stat = Primitive.file_stat(Primitive.io_fd(Primitive.io_flush(self)))
  def sync = Primitive.io_flags(@write_side || self) & Primitive::IO_SYNC != 0
  def autoclose? = Primitive.io_flags(self) & Primitive::IO_AUTOCLOSE != 0
  def close_on_exec? = Primitive.sys(Primitive.sys_fcntl(Primitive.io_fd(self), Primitive::F_GETFD, 0)).odd?

  def sync=(flag)
    Primitive.io_set_flag(@write_side || self, Primitive::IO_SYNC, flag)
  end

  def autoclose=(flag)
    Primitive.io_set_flag(self, Primitive::IO_AUTOCLOSE, flag)
  end

  def close_on_exec=(flag)
    [self, @write_side].compact.each do |io|
      Primitive.sys(Primitive.sys_fcntl(Primitive.io_fd(io), Primitive::F_SETFD, flag ? 1 : 0))
    end
  end

  def fcntl(command, argument = nil)
    argument = Primitive.io_control_argument(argument)
    command = Primitive.to_c_int(command)
    command = Primitive::F_DUPFD_CLOEXEC if command == Primitive::F_DUPFD
    Primitive.sys(Primitive.sys_fcntl(Primitive.io_fd(self), command, argument), @path)
  end

  def ioctl(request, argument = nil)
    argument = Primitive.io_control_argument(argument)
    Primitive.sys(Primitive.sys_ioctl(Primitive.io_fd(self), Primitive.to_long(request), argument), @path)
  end

  # Advice may be ignored, and is.
  def advise(advice, offset = 0, length = 0)
    unless Primitive.is_a?(advice, Symbol)
      raise TypeError, "wrong argument type #{Primitive.describe(advice)} (expected Symbol)"
    end

    [offset, length].each { |number| Primitive.to_long(number || 0) }
    unless %i[normal sequential random willneed dontneed noreuse].include?(advice)
      raise NotImplementedError, "Unsupported advice: #{advice.inspect}"
    end

    Primitive.io_fd(self) && nil
  end

  def inspect
    state = closed? ? "#{"#{@path} " if @path}(closed)" : @path || "fd #{Primitive.io_fd(self)}"
    "#<#{Primitive.class_name(self)}:#{state}>"
  rescue IOError
    to_s
  end
end

class << Primitive
  def to_io(object, may_be_nil = false)
    return object if Primitive.is_a?(object, IO)
    unless Primitive.responds_to?(object, :to_io)
      raise TypeError, "no implicit conversion of #{Primitive.describe(object)} into IO"
    end

    io = object.to_io
    return io if Primitive.is_a?(io, IO) || (may_be_nil && io.nil?)

    name = Primitive.class_name(object)
    raise TypeError, "can't convert #{name} to IO (#{name}#to_io gives #{Primitive.class_name(io)})"
  end

  # As `sys`, but with `sys_persisting`.
  def sys_retrying(detail = nil, function = nil, &) = sys(sys_persisting(&), detail, function)

  # Makes the call again if an interrupt cut it short and raised nothing. If descriptors have run out, it collects the
  # streams that no one has closed, and tries once more.
  def sys_persisting
    has_collected = false
    while (result = yield) == -Errno::EINTR::Errno || (!has_collected && lacks_descriptors?(result))
      next if result == -Errno::EINTR::Errno

      GC.start
      has_collected = true
    end
    result
  end

  def lacks_descriptors?(result) = result == -Errno::EMFILE::Errno || result == -Errno::ENFILE::Errno

  # A program that does not rescue a broken standard stream ends quietly, by SIGPIPE.
  def io_error(io, errno, function)
    error = errno_error(errno, Primitive.ivar(io, :path), (function if Primitive.ivar(io, :path)))
    Primitive.set_ivar(error, :stands_for_signal, "PIPE") if Errno::EPIPE === error && !io.closed? && io.fileno <= 2
    error
  end

  def io_release(io)
    io_finish_encoder(io)
    io_close_scheduled(io) if @fiber_scheduler_used
  ensure
    Primitive.set_ivar(io, :is_closing, nil) if Primitive.ivar(io, :is_closing)
    Primitive.io_close(io)
  end

  def io_use(io)
    yield io
  ensure
    begin
      io.close unless io.closed?
    rescue IOError => error
      raise unless error.message == "closed stream"
    end
  end

  def io_closing_on_failure(*streams)
    result = yield
    has_succeeded = true
    result
  ensure
    streams.each { |io| Primitive.io_close(io) } unless has_succeeded
  end

  def io_open_fd(path, flags, permissions)
    permissions = permissions.nil? ? 0o666 : Primitive.to_long(permissions)
    sys_retrying(path, "rb_sysopen") { Primitive.sys_open(path, flags, permissions) }
  end

  # A stream that owns `fd`, with nothing to configure.
  def io_wrap(klass, fd, flags) = Primitive.io_attach(Primitive.allocate(klass), fd, flags | Primitive::IO_AUTOCLOSE)

  def io_pipe_end(io, fd, mode)
    if Primitive.builtin_method?(io, :initialize) && class_of(io) == IO && !@default_internal && @default_external.ascii_compatible?
      Primitive.io_attach(io, fd, io_access(mode) | Primitive::IO_AUTOCLOSE)
    else
      io.__send__(:initialize, fd, mode)
    end
    io
  end

  def io_initialize(io, fd, mode, options)
    fd = to_c_int(fd)
    actual = sys(Primitive.sys_fcntl(fd, Primitive::F_GETFL, 0))
    mode = io_mode(mode, options, actual)
    raise Errno::EINVAL if io_access(mode.flags) & ~io_access(actual) != 0

    io_configure(io, fd, mode, options[:path] && Primitive.to_str(options[:path]).dup)
    Primitive.io_set_flag(io, Primitive::IO_AUTOCLOSE, options.fetch(:autoclose, true))
    Primitive.io_set_flag(io, Primitive::IO_SYNC, fd == 2)
    io
  end

  def io_open_path(io, path, mode, permissions, options)
    opened = nil == permissions && options.empty? && Primitive.io_open_plainly(io, path, mode)
    return sys(opened, path, "rb_sysopen") if opened

    mode = io_mode(mode, options)
    raise ArgumentError, "perm specified twice" if permissions && options[:perm]

    name = path.dup unless mode.flags & File::TMPFILE == File::TMPFILE
    io_configure(io, io_open_fd(path, mode.flags, permissions || options[:perm]), mode, name)
  end

  # Leaves nothing in the buffers that the descriptor does not know of.
  def io_settle(io) = Primitive.io_give_back_input(Primitive.io_flush(io))

  def io_copy_settings(io, other)
    %i[path pid internal conversion binmode timeout].each do |name|
      Primitive.set_ivar(io, name, Primitive.ivar(other, name))
    end
    Primitive.io_set_external(io, Primitive.io_external(other))
    readable = Primitive.io_flags(other) & Primitive::IO_READABLE != 0
    Primitive.io_set_line_number(io, readable ? Primitive.io_line_number(other) : 0)
  end

  def io_reopen(io, other)
    return if io.equal?(other)

    [io, other].each { |stream| io_settle(stream) }
    io_replace_descriptor(io, Primitive.io_fd(other), Primitive.io_flags(other))
    path = Primitive.ivar(io, :path)
    io_copy_settings(io, other)
    Primitive.set_ivar(io, :path, Primitive.ivar(other, :path) || (path if Primitive.io_fd(io) <= 2))
    Primitive.io_adopt_class(io, other) unless Primitive.class_of(io) == Primitive.class_of(other)
  end

  def io_reopen_path(io, path, mode, options)
    return io_open_path(io, path, mode, nil, options) if Primitive.io_closed?(io)

    Primitive.io_flush(io)
    if mode.nil? && options.empty?
      flags = sys(Primitive.sys_fcntl(Primitive.io_fd(io), Primitive::F_GETFL, 0))
      mode = [nil, "r", "w", "r+"][Primitive.io_flags(io) & (Primitive::IO_READABLE | Primitive::IO_WRITABLE)]
      mode = mode == "w" ? "a" : "a+" if flags & File::APPEND != 0
    end
    io_use(io_open_path(Primitive.allocate(File), path, mode, nil, options)) do |file|
      io_replace_descriptor(io, file.fileno, Primitive.io_flags(file) | (Primitive.io_flags(io) & Primitive::IO_SYNC))
      io_copy_settings(io, file)
    end
  end

  def io_replace_descriptor(io, source, flags)
    fd = Primitive.io_fd(io)
    access = Primitive.io_flags(io) & (fd == 0 ? Primitive::IO_READABLE : Primitive::IO_WRITABLE)
    raise ArgumentError, "#{io.path} can't change access mode" if fd <= 2 && flags & access != access

    io_finish_encoder(io)
    Primitive.set_ivar(io, :decoder, nil)
    Primitive.io_leave_file(io)
    sys(Primitive.sys_dup2(source, fd))
    fd > 2 ? Primitive.sys_fcntl(fd, Primitive::F_SETFD, 1) : io_set_nonblocking(fd, false)
    Primitive.io_attach(io, fd, (flags & ~Primitive::IO_AUTOCLOSE) | (Primitive.io_flags(io) & Primitive::IO_AUTOCLOSE))
  end

  def io_nonblocking?(fd) = sys(Primitive.sys_fcntl(fd, Primitive::F_GETFL, 0)) & File::NONBLOCK != 0

  def io_set_nonblocking(fd, on)
    flags = sys(Primitive.sys_fcntl(fd, Primitive::F_GETFL, 0))
    sys(Primitive.sys_fcntl(fd, Primitive::F_SETFL, on ? flags | File::NONBLOCK : flags & ~File::NONBLOCK))
  end

  def io_control_argument(argument)
    return argument ? 1 : 0 if [nil, true, false].include?(argument)

    Primitive.try_str(argument) || Primitive.to_long(argument)
  end
end
