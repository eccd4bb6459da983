# The interactive session. Entries run in TOPLEVEL_BINDING, and `_` holds the last result.
class << Primitive
  def run_session
    console = open_console
    line = 1
    TOPLEVEL_BINDING.local_variable_set(:_, nil)
    while (entry = next_entry(console))
      run_entry(entry, line) unless entry.strip.empty?
      line += entry.lines.size
    end
  end

  # A thread of its own reads, so that an exception sent to this one does not abandon the line being typed.
  def next_entry(console)
    io_flush_all
    reader = Thread.new do
      read_console(console)
    rescue EncodingError, IOError => error
      error
    end
    reporting_errors { reader.join } while reader.alive?
    raise reader.value if IOError === reader.value

    EncodingError === reader.value ? reporting_errors { raise reader.value } || "" : reader.value
  end

  def run_entry(entry, line)
    reporting_errors do
      result = TOPLEVEL_BINDING.eval("#{entry}\n", "(rutile)", line)
      TOPLEVEL_BINDING.local_variable_set(:_, result)
      $stdout.puts "=> #{Kernel === result ? Primitive.inspect(result) : default_to_s(result)}"
    end
  end

  # Only `exit` and signals other than Ctrl-C end the session.
  def reporting_errors
    yield
  rescue Exception => error # rubocop:disable Lint/RescueException
    raise if SystemExit === error || (SignalException === error && !(Interrupt === error))

    error.set_backtrace(error.backtrace.reject { |location| location.start_with?("rutile:in ") }) unless error.frozen?
    report_exception(error)
    nil
  end
end
