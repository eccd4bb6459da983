require_relative "../check"
require_relative "fixtures/terminal"
require "io/console"

terminal, user = open_terminal
terminal.sync = user.sync = true

check "raw mode gives single keys unechoed, and is undone after an exception" do
  assert_equal "\C-c", (terminal.raw { user.write("\C-c") && terminal.getc })
  assert_raises(IOError) { terminal.raw { raise IOError unless terminal.echo? } }
  assert terminal.echo?
  assert_equal nil, terminal.getch(time: 0.1)
end

check "a password is not echoed" do
  asker = Thread.new { terminal.getpass("word: ") }
  Thread.pass while terminal.echo?
  user.puts "secret"
  assert_equal ["secret", "word: \r\n", true], [asker.value, user.gets, terminal.echo?]
end

check "the size, the name and the cursor" do
  terminal.winsize = [30, 100]
  assert_equal [[30, 100], terminal.path], [user.winsize, terminal.ttyname]
  terminal.goto(1, 2).cursor_up(-3).erase_line(2)
  asker = Thread.new { terminal.cursor }
  assert_equal "\e[2;3H\e[3B\e[2K\e[6n", user.gets("n")
  user.write "\e[5;7R"
  assert_equal [4, 6], asker.value
end

check "a pipe is no terminal" do
  IO.pipe { |reader, _| assert_raises(Errno::ENOTTY) { reader.raw { nil } } }
end
