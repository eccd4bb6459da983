module Process
  class << self
    def _fork
      return 0 if Primitive.become_forked_heap

      Primitive.io_flush_all
      Primitive.fork_process
    end

    def fork
      pid = Primitive.to_int(Process._fork)
      return pid unless pid == 0
      return unless block_given?

      begin
        yield
        has_returned = true
      rescue Exception => error # rubocop:disable Lint/RescueException
        nil
      ensure
        error ||= LocalJumpError.new("unexpected break, return or throw") unless has_returned || Thread.current.status == "aborting"
        Primitive.finish_forked(error)
      end
    end

    def daemon(stays_in_directory = nil, keeps_streams = nil)
      [stays_in_directory, keeps_streams].each { |setting| Primitive.process_flag(:daemon, setting) }
      Primitive.io_flush_all
      Primitive.exit_at_once(0) unless Primitive.fork_process == 0
      Process.setsid
      # A session leader could still come to own a terminal.
      Primitive.exit_at_once(0) unless Primitive.fork_process == 0
      Dir.chdir("/") unless stays_in_directory
      File.open(File::NULL, "r+") { |null| [STDIN, STDOUT, STDERR].each { |stream| stream.reopen(null) } } unless keeps_streams
      0
    end
  end
end

module Kernel
  module_function

  def fork(&) = Process.fork(&)
end

class << Primitive
  def fork_process
    pid = Primitive.fork
    return pid unless pid == 0

    thread_scheduler(Thread.current, nil)
    @default_twister = nil
    # What a thread that is gone had begun to autoload is not to be published by the next.
    autoloads.each_value { |lock, held| held.clear unless lock.locked? }
    0
  end

  def own_pid = @own_pid || sys_pid
  def parent_pid = @parent_pid || sys_parent_pid

  # Makes a new heap look to libraries like a forked child: what they have wrapped around `_fork` runs, and the id changes.
  def act_as_forked
    @is_to_act_as_forked = true
    Process._fork
  end

  def become_forked_heap
    return false unless @is_to_act_as_forked

    @is_to_act_as_forked = false
    @parent_pid = own_pid
    @own_pid, @pid_lease = lease_process_id
    resume_traces if @lasting_traces
    true
  end

  # A signal that would end a child reaches only the heap that stands in for it.
  def signal_forked_heap(pid, number) = (number == 9 || signal_raises?(number)) && signal_heap(pid, number)

  def finish_forked(error) = exit_at_once(finish_program(error))
end
