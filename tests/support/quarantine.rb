require "timeout"
require "tmpdir"

# Runs trials that may take the process down, in a child under caps on memory and CPU time.
module Quarantine
  Fatal = Data.define(:index, :reason)

  # CPU seconds, so that a busy machine makes no trial look stuck.
  STUCK = 5
  MEMORY = 3 << 30
  LAST_WORDS = /(panicked at|memory allocation of|unexpected error).*\n.*/

  def self.in_scratch_folder(&) = Dir.mktmpdir { |folder| Dir.chdir(folder, &) }

  # Calls `run` on each trial, up to the first that panics, crashes, raises, or outlasts Timeout. Nil if none does.
  def self.first_fatal(trials, timeout:)
    child = fork do
      confine
      progress = File.open("progress", "w")
      trials.each_with_index do |trial, index|
        progress.pwrite([index].pack("N"), 0)
        attempt(trial, timeout)
      end
      exit!(0)
    end
    status = Process.wait2(child).last
    return if status.success?

    Fatal.new(File.binread("progress").unpack1("N"), "#{status}: #{File.binread("errors")[LAST_WORDS]&.tr("\n", " ")}")
  end

  def self.confine
    $stdin.reopen(File::NULL)
    $stdout.reopen(File::NULL, "w")
    $stderr.reopen("errors", "w")
    @errors = File.open("errors", "rb")
    { AS: MEMORY, CORE: 0 }.each { |resource, limit| Process.setrlimit(resource, limit) }
  end

  def self.attempt(trial, timeout)
    Process.setrlimit(:CPU, Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID).ceil + STUCK, Process::RLIM_INFINITY)
    Timeout.timeout(timeout) { trial.run }
  rescue Timeout::Error, NoMemoryError, SystemStackError
    nil
  rescue Exception => error # rubocop:disable Lint/RescueException
    $stderr.puts "unexpected error #{error.class}: #{error.message.b.dump}", error.backtrace.first
  ensure
    # A panic in another heap or process leaves this one alive.
    exit!(1) if @errors.read.match?(LAST_WORDS)
  end
  private_class_method :confine, :attempt
end
