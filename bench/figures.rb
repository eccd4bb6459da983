# Measures what `compare` does not: latency, memory and scaling. It reads /proc, and needs rustc and the Go of `install-peers`.
# `libraries` also needs the gems connection_pool and concurrent-ruby, and runs last because it loads them here.
#
#   target/release/rutile bench/figures.rb [NAME...]
require "open3"
require "rbconfig"
require "socket"
require "tmpdir"

module Figures
  module_function

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  def median(values) = values.sort[values.size / 2]

  def timed
    started = now
    yield
    now - started
  end

  def run(*command)
    output, status = Open3.capture2e(*command)
    status.success? ? output : abort(output)
  end

  def rutile(*arguments) = run(RbConfig.ruby, *arguments)

  GO = File.expand_path("go/bin/go", ENV.fetch("RUTILE_PEERS", "~/.cache/rutile-peers"))

  # Go's twin shows how much of a second core this machine really gives.
  def scaling
    %w[cpu_scaling alloc_scaling].each do |name|
      Dir.mktmpdir do |folder|
        source = "#{__dir__}/parallel/#{name}"
        run({ "CGO_ENABLED" => "0", "GOTOOLCHAIN" => "local" }, GO, "build", "-o", "#{folder}/twin", "#{source}.go")
        commands = { "Rutile" => [RbConfig.ruby, "#{source}.rb"], "Go" => ["#{folder}/twin"] }
        rounds = Array.new(7) { commands.values.product(%w[1 2]).map { |command, workers| Float(run(*command, workers)[/seconds (\S+)/, 1]) } }
        commands.keys.zip(rounds.transpose.map { median(it) }.each_slice(2)) do |system, (one, two)|
          puts format("%s on %s: %.3f s with 1 worker, %.3f s with 2, %.2f times as fast", name, system, one, two, one / two)
        end
      end
    end
  end

  def memory
    report = 'puts File.read("/proc/self/status").scan(/^(?:VmHWM|Threads):\s+(\d+)/)'
    threads = "queue = Queue.new; all = Array.new(Integer(ARGV[0])) { Thread.new { queue.pop } }; Thread.pass until queue.num_waiting == all.size"
    fibers = "all = Array.new(Integer(ARGV[0])) { Fiber.new { Fiber.yield }.tap(&:resume) }"
    [["parked threads", threads, 100_000], ["parked threads", threads, 1_000_000], ["suspended fibers", fibers, 1_000_000]].each do |what, code, count|
      kib, os_threads = rutile("-e", code, "-e", report, count.to_s).split.map(&:to_i)
      puts "#{count} #{what}: #{kib / 1024} MiB at the peak, #{os_threads} OS thread(s)"
    end
  end

  RESIDENT = 'def resident = Integer(File.read("/proc/self/status")[/VmRSS:\s+(\d+)/, 1])'

  def parked_heaps
    kib, os_threads = rutile("-e", RESIDENT, "-e", <<~'RUBY').split
      Thread::Isolated.limit = 10_000
      ready, gate = Channel.new(10_000), Channel.new(0)
      before = resident
      heaps = Array.new(10_000) { Thread::Isolated.new(ready, gate) { |out, input| (out << true) && input.receive } }
      heaps.each { ready.receive }
      puts (resident - before) / heaps.size, File.read("/proc/self/status")[/Threads:\s+(\d+)/, 1]
      gate.close
    RUBY
    puts "10,000 parked heaps: #{kib} KiB each, on #{os_threads} OS threads"
  end

  # Each worker reads every entry, and then waits, so that all are alive when the memory is read.
  TABLE_READERS = <<~'RUBY'
    def entries = (0...1_000_000).to_h { |n| ["key #{n}".freeze, [n, "value #{n}".freeze].freeze] }.freeze
    TABLE = ARGV[0] == "asked for" ? Rutile.share(entries) : entries
    2.times { GC.start }
    done, gate = Channel.new(4), Channel.new(0)
    starts = Array.new(Integer(ARGV[1])) do
      started = Time.monotonic
      Thread::Isolated.new(done, gate) { |out, input| (out << 1_000_000.times.sum { TABLE["key #{it}"][0] }) && input.receive }
      (Time.monotonic - started).tap { done.receive }
    end
    puts resident / 1024, starts.first * 1e3, starts.last * 1e3
    gate.close
  RUBY

  def sharing
    ["asked for", "unasked"].each do |how|
      (one,), (four, first, later) = %w[1 4].map { |workers| rutile("-e", RESIDENT, "-e", TABLE_READERS, how, workers).split.map(&:to_f) }
      puts format("a million entries, shared %s: %d MiB with 1 reader and %d with 4 (%.2f times); a start takes %.2f ms, the first %.2f ms",
                  how, one, four, four / one, later, first)
    end
  end

  def waking
    spinners = Array.new(4) { Thread.new { loop { nil } } }
    late = Array.new(200) { timed { sleep 0.005 } - 0.005 }
    spinners.each(&:kill).each(&:join)
    puts format("sleep 0.005 beside 4 spinning threads: %.2f ms late in the median", median(late) * 1e3)
    before = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
    Array.new(100) { Thread.new { sleep 2 } }.each(&:join)
    puts format("100 threads that sleep 2 s: %.2f ms of CPU", (Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) - before) * 1e3)
  end

  WAITS = %i[sleep channel queue pipe accept join busy_loop].freeze

  def wait_in(kind, ready)
    reader, _writer = IO.pipe
    server = TCPServer.new("127.0.0.1", 0)
    ready << true
    case kind
    when :sleep then sleep 60
    when :channel then Channel.new.receive
    when :queue then Queue.new.pop
    when :pipe then reader.read
    when :accept then server.accept
    when :join then Thread.new { sleep 60 }.join
    when :busy_loop then loop { nil }
    end
  end

  def stopping
    WAITS.each do |kind|
      times = Array.new(51) do
        supervisor, ready = Supervisor.new(:one_for_one), Channel.new(1)
        supervisor.add_child(method(:wait_in), kind, ready)
        ready.receive
        sleep 0.002
        timed { supervisor.stop(0) }
      end
      puts format("stop(0) of a child in %s: %.2f ms in the median", kind, median(times) * 1e3)
    end
  end

  def nothing = nil

  def spawning
    Dir.mktmpdir do |folder|
      system("rustc", "-O", "-o", "#{folder}/os_thread", "#{__dir__}/os_thread.rs", exception: true)
      rounds = Array.new(5) do
        [median(Array.new(5000) { timed { Thread.new(method(:nothing)).join } }) * 1e6, Float(IO.popen(["#{folder}/os_thread"], &:read))]
      end
      isolated, bare = rounds.transpose.map { |times| median(times) }
      puts format("start and join: %.1f µs for an isolated thread, %.1f µs for an OS thread, %.2f times", isolated, bare, isolated / bare)
    end
  end

  LIBRARIES = %w[logger csv erb json yaml optparse singleton timeout net/http connection_pool concurrent].freeze

  # A start costs more when the heap must first copy its constants again, as it does after any definition.
  def libraries
    LIBRARIES.each { |name| require name }
    start = -> { timed { Thread.new(method(:nothing)).join } * 1e3 }
    settled = Array.new(1000) { start.call }
    changed = Array.new(51) { |number| const_set(:"Defined#{number}", []) && start.call }
    puts format("start and join with %d libraries loaded: %.3f ms in the median, %.3f ms the first time, %.3f ms after a definition",
                LIBRARIES.size, median(settled), settled.first, median(changed))
  end

  def exploring
    seconds = timed { rutile("--explore=3000", "--seed=1", "#{__dir__}/../tests/races/lost_update.rb", "fixed") }
    puts format("--explore: %.0f schedules a second", 3000 / seconds)
  end
end

names = %w[scaling memory parked_heaps sharing waking stopping spawning exploring libraries]
abort "usage: rutile #{$PROGRAM_NAME} [#{names.join("|")}]..." unless (ARGV - names).empty?
(ARGV.empty? ? names : ARGV).each { |name| Figures.public_send(name) }
