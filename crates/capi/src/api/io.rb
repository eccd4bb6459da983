class << Primitive
  # The `FMODE_` bits.
  def rb_io_mode(stream)
    flags = io_flags(stream)
    bits = { 1 => flags & Primitive::IO_READABLE != 0, 2 => flags & Primitive::IO_WRITABLE != 0, 4 => stream.binmode?, 8 => stream.sync }
    bits.sum { |bit, is_set| is_set ? bit : 0 }
  end

  def c_stream_facts(stream)
    raise TypeError, "wrong argument type #{describe(stream)} (expected IO)" unless IO === stream

    stream.closed? ? [-1, 0, stream.path] : [io_fd(stream), rb_io_mode(stream), stream.path]
  end

  def c_check_stream(stream, mode)
    io_fd(stream)
    io_readable_fd(stream) if mode == 1
    io_writable_fd(stream) if mode == 2
  end

  def rb_io_descriptor(stream)
    return io_fd(stream) if IO === stream
    return to_int(stream.fileno) if responds_to?(stream, :fileno)

    io_fd(to_io(stream))
  end

  def rb_io_get_write_io(stream) = Primitive.ivar(stream, :write_side) || stream
  def rb_io_fdopen(fd, flags, path) = (path && path != "-" ? File : IO).for_fd(fd, flags, path:)

  def rutile_open_descriptor(owner, fd, mode, path, timeout, internal, external, flags, options)
    stream = allocate(owner)
    access = (mode.allbits?(1) ? Primitive::IO_READABLE : 0) | (mode.allbits?(2) ? Primitive::IO_WRITABLE : 0)
    io_attach(stream, fd, access | (mode.allbits?(8) ? Primitive::IO_SYNC : 0) | (mode.allbits?(0x10000) ? 0 : Primitive::IO_AUTOCLOSE))
    stream.binmode if mode.allbits?(4)
    stream.set_encoding(*[external, internal].compact, **c_conversion_options(flags, options&.dup&.freeze)) if external || internal
    set_ivar(stream, :path, path && to_str(path).dup.freeze)
    stream.timeout = timeout
    stream
  end

  def rb_file_open(path, mode) = File.open(path, mode || raise(ArgumentError, "mode not specified"))
  alias rb_file_open_str rb_file_open
  def rb_file_expand_path(path, base) = File.expand_path(path, base)
  def rb_file_absolute_path(path, base) = File.absolute_path(path, base)
  def rb_file_dirname(path) = File.dirname(path)

  def rb_io_wait(stream, events, timeout)
    stream = to_io(stream)
    timeout = stream.timeout if timeout.nil?
    stream.wait(events, timeout) || false
  end

  def rb_io_maybe_wait(error, stream, events, timeout)
    io_fd(stream)
    case error
    when Errno::EINTR::Errno then check_interrupts.then { events }
    when Errno::EAGAIN::Errno then rb_io_wait(stream, events, timeout)
    end
  end

  def c_wait_or_time_out(error, stream, event, timeout, state)
    ready = rb_io_maybe_wait(error, stream, event, timeout)
    raise IO::TimeoutError, "Timed out waiting for IO to become #{state}!" if ready == false

    ready || 0
  end

  def rb_io_maybe_wait_readable(error, stream, timeout) = c_wait_or_time_out(error, stream, IO::READABLE, timeout, "readable")
  def rb_io_maybe_wait_writable(error, stream, timeout) = c_wait_or_time_out(error, stream, IO::WRITABLE, timeout, "writable")

  # It never closes the descriptor, and lets every kind of wait be asked for.
  def c_borrowed_stream(fd) = allocate(IO).tap { |stream| io_attach(stream, fd, Primitive::IO_READABLE | Primitive::IO_WRITABLE) }

  def c_wait_for_fd(fd, events, timeout) = c_borrowed_stream(fd).wait(events, timeout) || 0

  # For each list, those that are not ready.
  def c_idle_descriptors(lists, timeout)
    ready = IO.select(*lists.map { |list| list.map { |fd| c_borrowed_stream(fd) } }, timeout)
    ready ? lists.zip(ready).map { |list, streams| list - streams.map(&:fileno) } : lists
  end
end
