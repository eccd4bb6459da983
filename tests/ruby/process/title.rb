require_relative "../check"

check "a title may be longer than the command was, and the environment outlives it" do
  ENV["SET_BEFORE_TITLE"] = "kept"
  environment = ENV.to_h
  $0 = title = "t" * (File.binread("/proc/self/cmdline").size + 8)
  assert_equal title, File.binread("/proc/self/cmdline").split("\0")[0]
  assert_equal environment, ENV.to_h
  Process.setproctitle("short")
  assert_equal "short", File.binread("/proc/self/cmdline").split("\0")[0]
  assert_equal title, $0
end
