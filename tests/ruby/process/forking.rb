require_relative "../check"
require "timeout"
require "tmpdir"

def in_child
  reader, writer = IO.pipe
  child = fork { exit!(writer.write(Marshal.dump((yield rescue $!))) && 0) }
  writer.close
  Marshal.load(reader.read).tap { Process.wait(child) }
end

check "a child has a new seed, even after srand, and keeps its own generators" do
  srand(1)
  own = Random.new(1)
  (seed, drawn), (other_seed, other_drawn) = Array.new(2) { in_child { [Random.seed, own.rand] } }
  assert_equal [3, drawn, 1], [[1, seed, other_seed].uniq.size, other_drawn, Random.seed]
end

check "the parent's pending interrupts stay with the parent" do
  assert_raises(IOError) do
    Thread.handle_interrupt(IOError => :never) do
      Thread.current.raise(IOError)
      assert_equal false, (in_child { Thread.pending_interrupt? })
    end
  end
end

check "the parent's timeout does not end the child" do
  child = nil
  begin
    Timeout.timeout(0.2) { child = fork { exit!((sleep 0.3) && 7) } }
  rescue Timeout::Error
    retry unless child
  end
  assert_equal 7, Process.wait2(child)[1].exitstatus
end

check "the child's CPU clock starts again" do
  cpu = -> { Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) }
  assert in_child { cpu.call <= Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) }
end

def built_once(gate) = /#{gate.pop}/o

check "a child builds a /o regexp that a thread of its parent was building" do
  gate = Queue.new
  builder = Thread.new { built_once(gate) }
  Thread.pass until builder.stop?
  assert_equal(/child/, in_child { built_once(["child"]) })
  gate << "parent"
  assert_equal(/parent/, builder.value)
end

check "a folder that cannot be opened for want of descriptors is not taken as empty" do
  errors = in_child do
    Process.setrlimit(:NOFILE, 32)
    held = []
    nil while (held << File.open(__FILE__) rescue nil)
    listings = [-> { Dir["#{__dir__}/*"] }, -> { Dir.glob("**/*.rb", base: __dir__) }, -> { Dir.children(__dir__) }, -> { Dir.empty?(__dir__) }]
    listings.map { it.call rescue $!.class } << held.clear.then { Dir["#{__dir__}/*"].include?(File.expand_path(__FILE__)) }
  end
  assert_equal [*[Errno::EMFILE] * 4, true], errors
end

check "a signal that is sent to a child at once is not lost" do
  20.times do
    child = fork { sleep }
    Process.kill(:TERM, child)
    assert_equal Signal.list["TERM"], Timeout.timeout(20) { Process.wait2(child)[1] }.termsig
  end
end

check "a child whose block is thrown out of has failed" do
  pid = catch(:out) do
    fork do
      $stderr.reopen(File::NULL)
      throw :out
    end
  end
  assert_equal 1, Process.wait2(pid).last.exitstatus
end
