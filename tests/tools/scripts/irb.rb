require "expect"
require "io/console"
require "pty"
require_relative "../support"

# Plays the terminal of a command, and gives the block a way to type and to wait for an answer.
def converse(*command)
  PTY.spawn({ "TERM" => "xterm", "NO_COLOR" => "1" }, *command, chdir: ROOT) do |screen, keys, pid|
    screen.winsize = [40, 100]
    yield lambda { |typed, wanted|
      keys.write(typed)
      await(screen, keys, wanted)
    }
    keys.write("\x04")
    await(screen, keys, nil)
    assert Process.wait2(pid).last.success?
  end
end

def await(screen, keys, wanted)
  seen = "".b
  until wanted && seen.gsub(/\e\[[\d;?]*[a-zA-Z]/, "").match?(wanted)
    assert screen.wait_readable(60), "expected #{wanted.inspect} in #{seen.inspect}"
    seen << screen.readpartial(4096)
    keys.write("\e[1;1R") while seen.sub!("\e[6n", "")
  end
rescue Errno::EIO
  assert wanted.nil?, "expected #{wanted.inspect} in #{seen.inspect}"
end

check "irb edits an entry of several lines, and completes" do
  converse("irb", "--noautocomplete") do |type|
    type.call("", /001>/)
    type.call("def double(n)\r", /002\*/)
    type.call("n * 3\r", /003\*/)
    # Up to the line before, to its end, and change the number.
    type.call("\e[A\x05\x7f2", /2/)
    type.call("\e[Bend\r", /=> :double.*004>/m)
    type.call("double(21)\r", /=> 42.*005>/m)
    type.call("[3, 4].permut\t", /ation/)
    type.call(".count\r", /=> 2.*006>/m)
  end
end

check "binding.irb works in a bundle that does not list it, and irb loads without a warning" do
  write("app/Gemfile", "gem 'rake'")
  write("app/stop.rb", "$stdin.reopen('keys'); total = 40; binding.irb")
  write("app/keys", "total + 2\n")
  assert_includes run("ruby", "-rbundler/setup", "stop.rb", folder: "app"), "42"
  assert_equal "", run("ruby", "-w", "-rirb", "-e", "")
end

check "binding.irb sees and changes the locals" do
  write("stop.rb", "total = 40\nbinding.irb\nexit total == 42\n")
  converse("ruby", "stop.rb") do |type|
    type.call("", /From: stop.rb @ line 2.*001>/m)
    type.call("if true\r", /002\*/)
    type.call("tot\t", /total/)
    type.call(" += 2\rend\r", /=> 42.*004>/m)
  end
end
