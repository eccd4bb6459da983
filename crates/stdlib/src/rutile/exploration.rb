module Rutile
  # Explores a block from a forked copy of the program, which in turn forks for each schedule.
  class Exploration
    Result = Struct.new(:verdict, :schedules, :threads, :unexplored_wait, :failure, :story, :token, :stdout, :stderr,
                        :packed_error) do
      def failed? = verdict == :failed
      def counts_on_timing? = verdict == :counts_on_timing

      def error
        return if packed_error.empty?

        dump, description, backtrace = Marshal.load(packed_error)
        Primitive.load_explored_error(dump) || RuntimeError.new(description).tap { it.set_backtrace(backtrace) }
      end

      # What failed, on one line, and then how.
      def summary(error)
        how = error ? "#{error.message.scrub.strip.lines.first&.chomp} (#{error.class})" : failure
        "schedule #{schedules} failed: #{how.dup.force_encoding(Encoding::UTF_8).scrub}. #{story}"
      end

      def show_output
        $stdout.write(stdout)
        $stderr.write(stderr)
      end
    end

    attr_reader :schedules

    def initialize(schedules, seed:, stall:, budget:)
      @schedules = Primitive.to_long(schedules)
      raise ArgumentError, "the number of schedules must be at least 1" if @schedules < 1

      @seed = seed && Primitive.to_long(seed)
      @stall = seconds(stall, "stall")
      @budget = budget && seconds(budget, "budget")
    end

    def check(token, &)
      result = run("", token && Primitive.to_str(token), is_selective: false, &)
      raise RaceError, "no schedule ended within the budget" if !token && result.schedules == 0
      return unless result.failed?

      result.show_output if token
      cause = result.error
      raise RaceError.new("#{result.summary(cause)}To run it again, pass replay: #{result.token.inspect}", token: result.token), cause:
    end

    # A token belongs to a label.
    def run(label, token, is_selective:, &block)
      raise ThreadError, "can't explore inside an explored run" if Primitive.simulated?

      # With an empty nursery, a short run never collects.
      GC.start(full_mark: false)
      answer = in_a_copy { Primitive.explore_in_this_process(block, label, @schedules, @seed, @stall, @budget, token, is_selective) }
      Exception === answer ? raise(answer) : Result.new(*answer)
    end

    private

    def seconds(value, name)
      raise TypeError, "#{name} must be a number of seconds" unless Numeric === value
      raise ArgumentError, "#{name} must not be negative" unless value >= 0

      value.to_f
    end

    # `Process._fork` is not called, since its hooks would reset the very state that is to be explored.
    def in_a_copy(&)
      reader, writer = IO.pipe(binmode: true)
      Primitive.io_flush_all
      pid = Primitive.fork_process
      answer_and_exit(writer, &) if pid == 0
      writer.close
      raise ThreadError, "the explorer's process has died" if reader.eof?

      Marshal.load(reader)
    ensure
      [reader, writer].each { it&.close }
      dismiss(pid) if pid
    end

    def answer_and_exit(writer)
      writer.write(Marshal.dump(yield))
    rescue StandardError => error
      writer.write(Marshal.dump(error))
    ensure
      Primitive.exit_at_once(0)
    end

    def dismiss(pid)
      Process.kill(:KILL, pid)
      Process::Status.wait(pid)
    rescue Errno::ESRCH
      nil
    end
  end
  private_constant :Exploration
end

class << Primitive
  # Gives nil, or the exception in a form that can leave the process.
  def run_explored_block(block)
    error = error_of_explored_block(block)
    end_explored_run
    io_flush_all
    Marshal.dump([dump_explored_error(error), "#{error.message} (#{error.class})", error.backtrace]) if error
  end

  def error_of_explored_block(block)
    block.call
    nil
  rescue Exception => error # rubocop:disable Lint/RescueException
    error unless SystemExit === error && error.success?
  end

  # If it holds what cannot be dumped, its class, message and backtrace still can be.
  def dump_explored_error(error, is_bare: false)
    Marshal.dump(error)
  rescue StandardError
    return if is_bare

    bare = error.class.allocate
    Exception.instance_method(:initialize).bind_call(bare, error.message)
    bare.set_backtrace(error.backtrace)
    dump_explored_error(bare, is_bare: true)
  end

  # Its class may have existed only in the run.
  def load_explored_error(dump)
    Marshal.load(dump) if dump
  rescue StandardError
    nil
  end
end
