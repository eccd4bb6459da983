require_relative "../check"
require "timeout"
require "tmpdir"

def isolated(*arguments, &) = Thread::Isolated.new(*arguments, &).value

def with_input
  IO.pipe do |reader, writer|
    $stdin.reopen(reader)
    yield writer
  end
end

check "every way of reading standard input goes on where another heap stopped" do
  with_input do |writer|
    writer.write("one\ntwo\nthree\nfour")
    writer.close
    seen = [$stdin.gets, isolated { $stdin.read(2) }, $stdin.getc, isolated { $stdin.getbyte }, isolated { $stdin.readpartial(3) }]
    isolated { $stdin.ungetc("r") }
    assert_equal ["one\n", "tw", "o", 10, "thr", ["ree\n", "four"], true], [*seen, $stdin.readlines, isolated { $stdin.eof? }]
  end
end

check "heaps that read at once each get whole lines, and none is lost" do
  count = GC.stress ? 200 : 20_000
  with_input do |writer|
    readers = Array.new(3) { Thread::Isolated.new { $stdin.each_line.to_a } }
    writer.write((1..count).map { "line #{it}\n" }.join)
    writer.close
    assert_equal((1..count).map { "line #{it}\n" }.sort, readers.flat_map(&:value).sort)
  end
end

check "a waiting reader gets the line that another heap read ahead" do
  with_input do |writer|
    10.times do
      readers = Array.new(2) { Thread::Isolated.new { $stdin.gets } }
      sleep 0.001 until readers.all?(&:stop?)
      writer.write("a\nb\n")
      assert_equal %W[a\n b\n], Timeout.timeout(20) { readers.map(&:value).sort }
    end
  end
end

def write_and_wait(path, done)
  File.open(path, "w") do |file|
    file.write("record")
    done << true
    sleep
  end
end

check "however the process ends, what its other heaps wrote is flushed" do
  endings = [-> { exit }, -> { exit! }, -> { $stderr.reopen(File::NULL); raise "failed" }, -> { exec "true" }, -> { Process.kill(:TERM, Process.pid); sleep }]
  Dir.mktmpdir do |folder|
    endings.each_with_index do |ending, index|
      Process.wait(fork do
        done = Channel.new(2)
        Thread.new(method(:write_and_wait), "#{folder}/thread#{index}", done)
        Supervisor.new.add_child(method(:write_and_wait), "#{folder}/child#{index}", done)
        2.times { done.receive }
        ending.call
      end)
      assert_equal %w[record record], (%w[thread child].map { File.read("#{folder}/#{it}#{index}") })
    end
  end
end

check "however a heap ends, what it wrote is flushed" do
  Dir.mktmpdir do |folder|
    done = Channel.new(2)
    supervisor = Supervisor.new.tap { it.add_child(method(:write_and_wait), "#{folder}/stopped", done) }
    done.receive
    supervisor.stop(0)
    isolated("#{folder}/exited") { |path| File.open(path, "w").write("record"); exit }
    assert_raises(KeyError) { isolated("#{folder}/failed") { |path| File.open(path, "w").write("record"); raise KeyError } }
    assert_equal ["record"] * 3, (%w[stopped exited failed].map { File.read("#{folder}/#{it}") })
  end
end
