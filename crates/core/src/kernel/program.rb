ARGV = []

# How a program starts and ends.
class << Primitive
  # With no script, it runs an interactive session.
  def run_program(script, name, settings, encodings, arguments)
    @program_name = name
    @original_program_name = name.dup.freeze
    ARGV.replace(arguments)
    apply_command_line(settings, *encodings)
    script ? run_main_script(script) : load_library("rutile/repl").then { run_session }
  rescue Exception => error # rubocop:disable Lint/RescueException
    nil
  ensure
    @exit_status = finish_program(error)
  end

  def confirm_syntax = $stdout.puts("Syntax OK")

  # DATA is the script itself, positioned after `__END__`; for a script that is no file, a pipe.
  def define_data(path, offset, text)
    if path
      data = File.open(path, external_encoding: text.encoding)
      data.seek(offset)
    else
      data, writer = IO.pipe(text.encoding)
      Thread.new { writer.write(text).then { writer.close } }
    end
    Object.const_set(:DATA, data)
  end

  def exit_handlers = @exit_handlers ||= []
  def at_exit(&handler) = exit_handlers << handler

  # Gives the exit status.
  def finish_program(error)
    signal = error && Primitive.ivar(error, :stands_for_signal)
    error = SignalException.new(signal) if signal
    last_error = run_exit_handlers(error)
    last_error ||= attempt_at_exit(nil) { await_family_and_actors }
    last_error = attempt_at_exit(last_error) { argf_end_edit(ARGF, last_error) } if Primitive.ivar(ARGF, :output)
    leaves_others = family_running?
    report_exception(error) if error && !silent_exit?(error)
    end_ractors
    release_heap
    case last_error
    when nil then 0
    when SystemExit then last_error.status || 0
    when SignalException then die_of_signal(last_error.signo)
    else leaves_others ? 70 : 1
    end
  end

  # The last steps of every heap.
  def release_heap
    kill_other_threads
    run_all_finalizers
    io_flush_all
    report_unjoined_failures
  end

  def silent_exit?(error) = SystemExit === error || Primitive.identical?(Primitive.class_of(error), SignalException)

  # Each handler sees the latest error as `$!`. Gives the last one.
  def run_exit_handlers(error)
    error = attempt_at_exit(error) { close_fiber_scheduler } if @fiber_scheduler_used
    error = attempt_at_exit(error) { dispatch_signal(0) } if @traps
    while (handler = exit_handlers.pop)
      error = attempt_at_exit(error) { handler.call }
    end
    error
  end

  # Gives what the block raised, after reporting it; else `error`.
  def attempt_at_exit(error, &)
    with_current_error(error, &)
    error
  rescue Exception => new_error # rubocop:disable Lint/RescueException
    report_exception(new_error) unless silent_exit?(new_error)
    new_error
  end

  def with_current_error(error)
    return yield unless error

    begin
      rethrow(error)
    rescue Exception # rubocop:disable Lint/RescueException
      yield
    end
  end

  def die_of_signal(number)
    prepare_exit
    Signal.trap(number, "SYSTEM_DEFAULT") unless [9, 19].include?(number)
    Process.kill(number, Process.pid)
    1
  end

  def exit_status(status)
    case status
    when true then 0
    when false then 1
    else Primitive.to_long(status)
    end
  end
end

module Kernel
  module_function

  def at_exit(&handler)
    raise ArgumentError, "called without a block" unless handler

    Primitive.at_exit(&handler)
    handler
  end

  def exit(status = true) = Kernel.raise(SystemExit.new(Primitive.exit_status(status), "exit"))
  def exit!(status = false) = Primitive.exit_at_once(Primitive.exit_status(status))

  def abort(message = (omitted = true))
    if omitted
      Primitive.report_exception($!) if $!
    else
      $stderr.puts(message = Primitive.to_str(message))
    end
    Kernel.raise SystemExit.new(1, omitted ? "exit" : message)
  end
end
