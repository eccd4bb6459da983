require_relative "../check"

check "a list never reaches the shell" do
  assert_equal "$HOME; *\n", IO.popen(["echo", "$HOME; *"], &:read)
  assert_raises(Errno::ENOENT) { IO.popen(["echo hello"]) }
  assert_raises(Errno::ENOENT) { spawn(["exit 1", "name"]) }
end

check "a line with shell syntax does" do
  assert_equal "B\n", `echo b | tr b B`
  assert_equal [false, 3], [system("exit 3"), $?.exitstatus]
end

check "each thread has its own status" do
  system("true")
  Thread.new { system("false") }.join
  assert $?.success?
end

check "options set the child's environment, directory and descriptors" do
  IO.pipe do |reader, writer|
    command = "echo $GREETING $(pwd) $(umask) >&7"
    Process.wait(spawn({ "GREETING" => "hi" }, command, 7 => writer, chdir: "/", umask: 0o27))
    assert_equal "hi / 0027\n", reader.gets
  end
end

check "a child is talked to in both directions" do
  IO.popen("cat", "r+") do |io|
    io.puts "echo"
    io.close_write
    assert_equal "echo\n", io.read
  end
end

check "a signal shows in the status" do
  pid = spawn("sleep", "10")
  Process.kill(:KILL, pid)
  assert_equal "pid #{pid} SIGKILL (signal 9)", Process.detach(pid).value.to_s
end

check "an interrupted backtick does not wait for its child" do
  IO.pipe do |reader, writer|
    reader.close_on_exec = false
    thread = Thread.new { `cat /dev/fd/#{reader.fileno}` }
    Thread.pass until thread.stop?
    assert thread.kill.join(10)
    writer.close
  end
end

check "children see ENV" do
  ENV["RUTILE_TEST"] = "é"
  assert_equal "é\n".b, `printenv RUTILE_TEST`.b
  assert_raises(Errno::EINVAL) { ENV["a=b"] = "c" }
end

check "popen with a dash forks, with pipes for the child's standard streams" do
  reply = IO.popen("-", "r+") { |io| io ? io.puts("ping") || io.read : $stdout.puts($stdin.gets.upcase) }
  assert_equal ["PING\n", true], [reply, $?.success?]
end
