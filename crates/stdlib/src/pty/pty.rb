require "etc"

# Pseudo-terminals, and programs that run in them.
module PTY
  class ChildExited < RuntimeError
    def status = @status
  end

  def self.open
    pair = Primitive.pty_pair
    return pair unless block_given?

    begin
      yield pair
    ensure
      pair.each(&:close)
    end
  end

  def self.check(pid, raises = false)
    status = Process::Status.wait(pid, Process::WNOHANG | Process::WUNTRACED)
    return if status.nil? || status.pid < 0
    return status unless raises

    change = status.signaled? ? "signaled" : status.stopped? ? "stopped" : "exited"
    error = ChildExited.new("pty - #{change}: #{pid}")
    Primitive.set_ivar(error, :status, status)
    raise error
  end

  module_function

  def spawn(*command)
    started = Primitive.pty_spawn(command)
    return started unless block_given?

    begin
      yield started
      nil
    ensure
      Primitive.pty_release(started.last)
    end
  end

  alias getpty spawn
  module_function :getpty
end

class << Primitive
  def pty_pair
    descriptor, path = sys(pty_open)
    master = IO.new(descriptor, "r+", path: "masterpty:#{path.force_encoding('filesystem')}")
    File.chmod(0o600, path)
    [master, File.open(path, File::RDWR | File::NOCTTY)].each { |io| io.sync = true }
  rescue SystemCallError
    master&.close
    raise
  end

  # Gives a reader, a writer and the child's id.
  def pty_spawn(command)
    command.insert(Hash === command.first ? 1 : 0, ENV["SHELL"] || Etc.getpwuid.shell) if command.all?(Hash)
    master, terminal = pty_pair
    launch = Launch.new(command, { in: terminal, out: terminal, err: terminal })
    set_ivar(launch, :takes_terminal, true)
    pid = launch.spawn
    ends = %w[r w].map { |mode| File.for_fd(master.dup.tap { |copy| copy.autoclose = false }.fileno, mode, path: terminal.path) }
    [ends.first, ends.last.tap { |writer| writer.sync = true }, pid]
  ensure
    master&.close
    terminal&.close
  end

  def pty_release(pid)
    Process.detach(pid) unless Process.wait(pid, Process::WNOHANG)
  rescue Errno::ECHILD
    nil
  end
end
