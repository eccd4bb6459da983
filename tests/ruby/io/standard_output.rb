require_relative "../check"
require "rbconfig"
require "tmpdir"

LINES = Array.new(3000) { "#{it}\n" }.join.freeze
def start(script, **, &) = IO.popen([RbConfig.ruby, "-e", script], "r+", **, &)

check "nothing is lost or repeated around fork, spawn and exit" do
  script = "3000.times { puts it }; Process.wait(fork { 3000.times { puts it } }); 3000.times { puts it }; system('echo x'); " \
           "3000.times { puts it }"
  assert_equal "#{LINES * 3}x\n#{LINES}", start(script, &:read)
end

check "reopening leaves each line in its own file" do
  Dir.mktmpdir do |folder|
    script = "old = $stdout.dup; 3000.times { puts it }; $stdout.reopen('#{folder}/f', 'w'); 3000.times { puts it }; " \
             "$stdout.reopen(old); puts 1, 'a'; puts"
    assert_equal ["#{LINES}1\na\n\n", LINES], [start(script, &:read), File.read("#{folder}/f")]
  end
end

check "a thread of the same process may read a full pipe" do
  script = "old = $stdout.dup; reader, writer = IO.pipe; $stdout.reopen(writer); writer.close; text = Thread.new { reader.read }; " \
           "30.times { 3000.times { puts it }; print 'x' * 5000 }; $stdout.reopen(old); print text.value"
  assert(start(script, &:read) == (LINES + ("x" * 5000)) * 30)
end

check "a closed pipe ends the writer" do
  start("loop { puts 1 }", &:gets)
  assert_equal Signal.list["PIPE"], $?.termsig
end

if defined?(Rutile)
  check "standard error keeps its place" do
    assert_equal "#{LINES}error\n" * 2, start("2.times { 3000.times { puts it }; warn 'error' }", err: %i[child out], &:read)
  end

  check "it appears while the program waits or computes, and before it kills itself" do
    ["$stdin.gets", "loop {}", "Process.kill(:KILL, $$)", "exit!"].each do |ending|
      start("3000.times { puts it }; #{ending}") do |child|
        assert_equal LINES, child.read(LINES.size)
        Process.kill(:KILL, child.pid)
      end
    end
  end

  check "heaps keep their lines whole and in order" do
    output = start("Array.new(3) { |id| Thread::Isolated.new(id) { |n| 3000.times { puts \"\#{n} \#{it}\" } } }.each(&:join)", &:read)
    assert_equal [LINES] * 3, output.lines.group_by { it[0] }.values.map { |lines| lines.map { it[2..] }.join }
  end
end
