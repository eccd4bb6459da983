require_relative "../check"
require "tmpdir"

# What the block writes to the process's standard error.
def errors_of
  Dir.mktmpdir do |folder|
    saved = STDERR.dup
    STDERR.reopen("#{folder}/errors", "w")
    yield
    File.read("#{folder}/errors")
  ensure
    STDERR.reopen(saved)
  end
end

def crash_on(steps)
  step = steps.receive
  raise KeyError, "no #{step}" if step
end

def supervise(*steps, supervisor: Supervisor.new)
  supervisor.restart_policy(backoff_ms: 0)
  supervisor.add_child(method(:crash_on), steps.inject(Channel.new(100), :<<).close)
  supervisor
end

check "a crash is printed once, and its repeats are counted" do
  errors = errors_of { supervise(:user, :user, :group, *[:user] * 10).join }
  assert_equal ["crash 1, in child 0: no user (KeyError)", "crash 2, in child 0: no group (KeyError)", "crash 1 was repeated 10 times", "crash 1 was repeated 11 times"],
               (errors.lines(chomp: true).grep(/\Arutile: supervised /).map { it.delete_prefix("rutile: supervised ").sub(/\S+:\d+:in '.*?': /, "") })
  assert errors.include?("#{__FILE__}:18:in 'Object#crash_on'")
end

check "on_crash takes the place of that, and has had every crash when join returns" do
  seen = []
  supervisor = Supervisor.new.on_crash { |index, error| sleep 0.01; seen << [index, error.class, error.message, Thread.current == Thread.main] }
  assert_equal "", (errors_of { supervise(:user, :user, supervisor:).join })
  assert_equal [[0, KeyError, "no user", false]] * 2, seen
  supervisor.add_child(method(:crash_on), (Channel.new(1) << :group).close)
  supervisor.join
  assert_equal [1, KeyError, "no group", false], seen.last
  assert_equal [Thread.main], Thread.list
  assert_raises(ArgumentError) { supervisor.on_crash }
end

check "on_crash sees the crash that makes a supervisor give up, and may stop it" do
  seen = []
  supervisor = Supervisor.new.restart_policy(max_restarts: 1, backoff_ms: 0).on_crash { |_, error| seen << error.class }
  supervisor.add_child(-> { raise Class.new(IndexError) })
  assert_raises(SupervisorError) { supervisor.join }
  assert_equal [IndexError] * 2, seen

  stopped = Supervisor.new.restart_policy(backoff_ms: 60_000)
  stopped.on_crash { stopped.stop }.add_child(-> { raise "always" })
  assert_equal 0, stopped.join.restart_count(0)
end

check "an error in on_crash is printed with the crash, and later crashes are still handled" do
  supervisor = Supervisor.new.on_crash { raise ArgumentError, "bad handler" }
  errors = errors_of { supervise(:user, :group, supervisor:).join }
  assert_equal ["bad handler", "no user", "bad handler", "no group"], errors.scan(/bad handler(?!")|no \w+/)
end

check "a heap does not end before its on_crash block has" do
  seen = Channel.new(1)
  Thread::Isolated.new(seen) { |out| supervise(:user, supervisor: Supervisor.new.on_crash { |_, error| sleep 0.05; out << error.message }) && nil }.join
  assert_equal "no user", seen.try_receive
end

def wait_twice(never)
  Thread.new { never.receive }.tap { it.name = "helper" }.join
end

check "the dump and the deadlock report have every heap's threads, with their names and places" do
  never = Channel.new(0)
  failed = Thread::Isolated.new { raise KeyError, "never joined" }
  worker = Thread.new(method(:wait_twice), never).tap { it.name = "worker" }
  line = method(:wait_twice).source_location.last + 1
  2.times do
    report = assert_raises(Exception, /\ANo live threads left/) { worker.join }.message
    assert report.include?(%(* thread "worker" waits for Thread: the end of thread "helper" at #{__FILE__}:#{line}\n)), report
    assert report.include?(%(* thread "helper" waits for Rutile::Channel at #{__FILE__}:#{line}\n)), report
    assert report.match?(/^\* an isolated thread that nobody has joined failed: .*never joined \(KeyError\)$/), report
  end
  assert_equal [["worker", line], ["helper", line]], (Rutile.dump.last[:threads].map { [it[:name], it[:backtrace].first[/:(\d+):/, 1].to_i] })
  assert_raises(KeyError) { failed.join }
  assert !assert_raises(Exception) { worker.join }.message.include?("never joined")
ensure
  never.close
end
