# Writing to streams.
class IO
  def <<(object)
    write(object)
    self
  end

  def print(*objects) = Primitive.io_print(self, objects)
  def putc(character) = Primitive.io_putc(self, character)

  def printf(*arguments)
    write(Primitive.format(*arguments)) unless arguments.empty?
    nil
  end

  def flush
    Primitive.io_settle(@write_side || self)
    self
  end

  def fsync = Primitive.sys(Primitive.sys_fsync(Primitive.io_fd(Primitive.io_flush(@write_side || self))), @path)
  alias fdatasync fsync

  def syswrite(object)
    io = @write_side || self
    text = Primitive.to_s(object)
    Primitive.warn("syswrite for buffered IO") if Primitive.io_has_output?(io)
    Primitive.blocking_point
    Primitive.io_await(io, WRITABLE) until (count = Primitive.io_write_some(io, text))
    Primitive.sys(count, @path)
  end

  def write_nonblock(object, exception: true)
    Primitive.check_flag(:exception, exception)
    text = Primitive.to_s(object)
    count = Primitive.io_write_once(Primitive.io_flush(@write_side || self), text)
    return Primitive.sys(count, @path) if count

    exception ? raise(EAGAINWaitWritable, "write would block") : :wait_writable
  end

  def pwrite(object, offset)
    text = Primitive.to_s(object)
    offset = Primitive.to_long(offset)
    fd = Primitive.io_writable_fd(Primitive.io_flush(@write_side || self))
    scheduler = Primitive.scheduler_with(:io_pwrite)
    count = scheduler && Primitive.io_hooked_write(scheduler, :io_pwrite, @write_side || self, text, offset)
    Primitive.sys(count || Primitive.sys_pwrite(fd, text, offset), @path)
  end
end

class << Primitive
  # Run before the heap ends, and before another process may read its files.
  def io_flush_all
    Primitive.io_settle_standard_output
    @unflushed_streams&.each do |io|
      Primitive.io_flush(io) unless Primitive.io_closed?(io)
    rescue SystemCallError => error
      Primitive.warn("output was lost: #{error.message}")
    end
  end

  def io_write_parts(io, parts, gives_length)
    io = Primitive.ivar(io, :write_side) || io
    Primitive.io_writable_fd(io)
    data = "".b.append_as_bytes(*parts.map { |part| io_encode(io, part) })
    io_write_rest(io, data, gives_length && data.bytesize)
  end

  # Once a write has had to wait, the stream's writers take turns, so that their data is not interleaved.
  def io_write_rest(io, data, total)
    if Primitive.io_fd(io) <= 2 && !scheduler_with(:io_write)
      data = data.byteslice(Primitive.io_write_available(io, data)..)
      until data.empty?
        written = Primitive.io_write_in_pool(io, data)
        raise io_error(io, -written, "io_write") if written < 0

        data = data.byteslice(written..)
      end
    else
      lock = Primitive.ivar(io, :write_lock)
      Primitive.set_ivar(io, :write_lock, lock = Thread::Mutex.new) unless lock
      lock.owned? ? io_write_all(io, data) : lock.synchronize { io_write_all(io, data) }
    end
    total
  end

  # A count, a negated errno, or false if it would have to wait.
  def io_write_some(io, data)
    scheduler = scheduler_with(:io_write) or return Primitive.io_write_once(io, data)

    Primitive.io_writable_fd(io)
    io_unless_again(io_hooked_write(scheduler, :io_write, io, data))
  end

  def io_write_through_hook(io, data)
    Primitive.io_settle_standard_output
    until data.empty?
      count = io_write_some(io, data) or next io_await(io, IO::WRITABLE)
      raise io_error(io, -count, "io_write") if count < 0

      data = data.byteslice(count..)
    end
  end

  def io_write_all(io, data)
    return io_write_through_hook(io, data) if scheduler_with(:io_write)

    io_await(io, IO::WRITABLE) until (data = data.byteslice(Primitive.io_write_available(io, data)..)).empty?
  end

  # A real stream gets all the lines in one write.
  def io_puts(io, objects)
    if objects.empty?
      io.write("\n")
    elsif Primitive.io_has_own_write?(io)
      parts = []
      io_each_text(objects) { |line| Primitive.io_ends_line?(line) ? parts.push(line) : parts.push(line, "\n") }
      io.write(*parts)
    else
      io_each_text(objects) { |line| Primitive.io_ends_line?(line) ? io.write(line) : io_write_line(io, line) }
    end
    nil
  end

  # For a stream whose `write` is always given one part at a time.
  def io_put_lines(io, objects)
    io.write("\n") if objects.empty?
    objects.size == 1 && String === objects[0] ? io_put_line(io, objects[0]) : io_each_text(objects) { |line| io_put_line(io, line) }
    nil
  end

  def io_put_line(io, line)
    io.write(line)
    io.write("\n") unless line.getbyte(-1) == 10
  end

  def io_write_line(io, line)
    return io.write(line, "\n") unless Primitive.io_writes_one_at_a_time?(io)

    if @is_verbose && !Primitive.identical?(io, @stderr)
      owner = Kernel.instance_method(:method).bind_call(io, :write).owner
      shown = owner.singleton_class? ? "#{Primitive.inspect(io)}." : "#{owner}#"
      Primitive.warn_deprecated("#{shown}write is outdated interface which accepts just one argument")
    end
    io.write(line)
    io.write("\n")
  end

  def io_writes_one_at_a_time?(io)
    !Primitive.io_has_own_write?(io) && Primitive.responds_to?(io, :write) &&
      Kernel.instance_method(:method).bind_call(io, :write).arity == 1
  end

  def io_each_text(objects, &block)
    objects.each do |object|
      next yield object if Primitive.is_a?(object, String)

      list = Primitive.try_ary(object) or next yield Primitive.to_s(object)

      Primitive.guard_recursion(:puts, object) { |recursive| recursive ? yield("[...]") : io_each_text(list, &block) }
    end
  end

  def io_print(io, objects)
    objects = [Primitive.last_line] if objects.empty?
    Primitive.warn_deprecated("$, is set to non-nil value") if @output_field_separator && objects.size > 1
    index = -1
    while (index += 1) < objects.size
      io.write(@output_field_separator) if index > 0 && @output_field_separator
      io.write(objects[index])
    end
    io.write(@output_record_separator) if @output_record_separator
    nil
  end

  def io_putc(io, character)
    io.write(Primitive.is_a?(character, String) ? character.chr : (Primitive.to_long(character) & 255).chr)
    character
  end
end
