require_relative "../check"
require "pty"

check "what is written to the master is read from the terminal" do
  pair = PTY.open do |master, terminal|
    master.puts "typed"
    assert_equal ["typed\n", true], [terminal.gets, terminal.tty?]
    [master, terminal]
  end
  assert pair.all?(&:closed?)
end

check "a child controls its terminal" do
  screen, keys, pid = PTY.spawn({ "WORD" => "got" }, "read line < /dev/tty; echo $WORD $line; exit 3")
  assert_equal nil, PTY.check(pid)
  keys.puts "this"
  assert_equal ["this\r\n", "got this\r\n"], [screen.gets, screen.gets]
  error = assert_raises(PTY::ChildExited) { sleep 0.01 until PTY.check(pid, true) }
  assert_equal 3, error.status.exitstatus
  [screen, keys].each(&:close)
end

check "a missing program raises, and leaves nothing open" do
  before = Dir.children("/proc/self/fd").size
  assert_raises(Errno::ENOENT) { PTY.spawn("/absent") }
  assert_equal before, Dir.children("/proc/self/fd").size
end
