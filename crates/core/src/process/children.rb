# Starting, signalling and waiting for processes.
module Process
  class << self
    def spawn(*arguments) = Primitive.process_spawn(Primitive::Launch.new(arguments))
    def exec(*arguments) = Primitive::Launch.new(arguments).exec
    def last_status = Primitive.process_last_status
  end

  module_function

  def wait(pid = -1, flags = 0) = Primitive.process_record(Primitive.process_wait(pid, flags))&.pid

  def wait2(pid = -1, flags = 0)
    Primitive.process_record(Primitive.process_wait(pid, flags))&.then { |status| [status.pid, status] }
  end

  alias waitpid wait
  alias waitpid2 wait2

  class << self
    alias waitpid wait
    alias waitpid2 wait2
  end

  def waitall
    results = []
    loop { results << Process.wait2 }
  rescue Errno::ECHILD
    results
  end

  def detach(pid)
    pid = Primitive.to_c_int(pid)
    waiter = Waiter.start do
      Primitive.process_record(Primitive.process_wait(pid, 0))
    rescue Errno::ECHILD
      Primitive.process_status(pid, 0)
    end
    waiter[:pid] = pid
    waiter
  end

  def kill(signal, pid, *more)
    number = Primitive.process_signal_number(signal)
    Primitive.io_settle_standard_output
    [pid, *more].each do |target|
      target = Primitive.to_c_int(target)
      if number < 0
        Primitive.sys(Primitive.sys_kill(-target, -number))
      elsif !Primitive.signal_forked_heap(target, number)
        Primitive.sys(Primitive.sys_kill(target, number))
      end
      Primitive.interrupt_point
    end.size
  end

  # The thread that `detach` gives.
  class Waiter < Thread
    class << self
      undef_method :new
    end

    def pid = self[:pid]
  end
end

module Kernel
  module_function

  def spawn(*arguments) = Process.spawn(*arguments)
  def exec(*arguments) = Process.exec(*arguments)

  def system(*arguments)
    options = Primitive.try_hash(arguments.last) if arguments.size > 1
    raises = options && Primitive.process_flag(:exception, options[:exception])
    arguments[-1] = options.except(:exception) if options
    launch = Primitive::Launch.new(arguments)
    begin
      pid = Primitive.process_spawn(launch)
    rescue SystemCallError
      raises ? raise : (return nil)
    end
    status = Primitive.answering_for_child(pid, true) { Primitive.process_reap(pid) }
    if raises && status && !status.success?
      raise "Command failed with #{status.to_s.split(" ", 3).last}: #{launch.name}"
    end

    status && status.success? == true
  end

  # An interrupted caller does not wait for the child.
  def `(command)
    io = IO.popen(Primitive.to_str(command))
    output = Primitive.io_closing_on_failure(io) { Primitive.answering_for_child(io.pid, true) { io.read } }
    io.close
    output
  end
end

class << IO
  def popen(*arguments, **options, &block)
    environment = Primitive.try_hash(arguments.first) && [arguments.shift] if arguments.size > 1
    options = Primitive.to_hash(arguments.pop) if arguments.size > 1 && Primitive.try_hash(arguments.last)
    Primitive.check_argument_count(arguments.size, 1, 2)
    command, mode = arguments
    words = [*environment, *Primitive.process_command_words(command)] unless command == "-"
    io = Primitive.process_popen(allocate, words, mode, options)
    return block_given? ? Primitive.process_finish_popen_child(&block) : nil unless io

    block_given? ? Primitive.answering_for_child(io.pid, false) { Primitive.io_use(io, &block) } : io
  end
end

class << Primitive
  def process_last_status = Primitive.ivar(Thread.current, :last_status)

  def process_record(status)
    Primitive.set_ivar(Thread.current, :last_status, status)
    status
  end

  def process_flag(name, value) = !value.nil? && check_flag(name, value)

  def process_spawn(launch)
    launch.spawn
  rescue SystemCallError
    process_record(process_status(-1, 127 << 8))
    raise
  end

  # Gives nil if WNOHANG was asked for and no child has news.
  def process_wait(pid, flags)
    pid = to_c_int(pid)
    flags = flags.nil? ? 0 : to_c_int(flags)
    scheduler = scheduler_with(:process_wait) if flags & Process::WNOHANG == 0
    return process_wait_in_scheduler(scheduler, pid, flags) if scheduler

    until (news = sys(Primitive.sys_wait_now(pid, flags)))
      return if flags & Process::WNOHANG != 0

      fd = flags == 0 ? Primitive.sys_pidfd(pid) : -1
      answering_for_child(pid, false) do
        if fd < 0
          Primitive.process_wait_in_pool(pid, flags)
        else
          io_use(io_wrap(IO, fd, Primitive::IO_READABLE)) { io_await(it, IO::READABLE) }
        end
      end
    end
    process_status(*news)
  end

  def process_wait_in_scheduler(scheduler, pid, flags)
    status = answering_for_child(pid, false) { scheduler.process_wait(pid, flags) }
    return if status.nil?
    raise TypeError, "wrong argument type #{describe(status)} (expected Process::Status)" unless Process::Status === status

    status.pid == -1 ? raise(Primitive.ivar(status, :error) || Errno::ECHILD) : status
  end

  # If a supervisor stops the heap during the block, the child is killed and reaped. So it is on a
  # cancellation, if it was started only to be waited for.
  def answering_for_child(pid, ends_on_cancellation)
    claim = claim_child(pid)
    yield
  rescue Rutile::Cancellation::Cancelled
    release_child(claim, true) if ends_on_cancellation
    raise
  ensure
    release_child(claim, false)
  end

  # Waits for a child that someone else may have reaped.
  def process_reap(pid)
    process_record(process_wait(pid, 0))
  rescue Errno::ECHILD
    nil
  end

  def process_signal_number(signal)
    return to_c_int(signal) if Primitive.is_a?(signal, Integer)

    name = Primitive.is_a?(signal, Symbol) ? signal.name : Primitive.try_str(signal)
    raise ArgumentError, "bad signal type: '#{Primitive.class_name(signal)}'" unless name

    bare = name.delete_prefix("-").delete_prefix("SIG")
    number = Signal.list[bare] or raise ArgumentError, "unsupported signal 'SIG#{bare}'"
    name.start_with?("-") ? -number : number
  end

  # A list stays a list even if it has one word, so that it never reaches the shell.
  def process_command_words(command)
    words = Primitive.try_ary(command)&.dup or return [Primitive.to_str(command)]

    first = Primitive.try_hash(words[0]) ? 1 : 0
    words[first] = [words[first]] * 2 if words[first] && !Primitive.try_ary(words[first])
    words
  end

  # Gives nil in the child, whose standard streams are then the pipes.
  def process_fork_piped(pipes, parent_ends)
    pid = Process.fork
    return pid if pid

    parent_ends.each(&:close)
    STDIN.reopen(pipes[:in]) if pipes[:in]
    STDOUT.reopen(pipes[:out]) if pipes[:out]
    nil
  end

  def process_finish_popen_child
    yield nil
    io_flush_all
    exit_at_once(0)
  end

  # With no command it forks, and gives nil in the child.
  def process_popen(io, command, mode, options)
    stream_keys = %i[mode flags encoding external_encoding internal_encoding textmode binmode autoclose]
    stream_keys += io_conversion_keys
    mode = io_mode(mode, options.slice(*stream_keys))
    access = io_access(mode.flags)
    reader, child_output = IO.pipe if access & Primitive::IO_READABLE != 0
    child_input, writer = IO.pipe if access & Primitive::IO_WRITABLE != 0
    pipes = { in: child_input, out: child_output }.compact
    pid = io_closing_on_failure(*[reader, writer].compact) do
      next process_fork_piped(pipes, [reader, writer].compact) unless command

      process_spawn(Primitive::Launch.new(command, pipes.merge(options.except(*stream_keys))))
    ensure
      pipes.each_value(&:close)
    end
    return unless pid

    Primitive.io_set_flag(reader || writer, Primitive::IO_AUTOCLOSE, false)
    io_configure(io, (reader || writer).fileno, mode, nil)
    Primitive.io_set_flag(io, Primitive::IO_SYNC, true)
    Primitive.set_ivar(io, :pid, pid)
    process_add_write_side(io, writer, mode) if reader && writer
    io
  end

  def process_add_write_side(io, writer, mode)
    Primitive.io_set_flag(io, Primitive::IO_WRITABLE, false)
    Primitive.set_ivar(io, :write_side, writer)
    io_use_encodings(writer, mode.external, mode.internal, mode.conversion)
  end
end

Primitive.define_global(:$?, :process_last_status, nil)
