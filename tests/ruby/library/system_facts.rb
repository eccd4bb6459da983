require_relative "../check"
require "etc"
require "fcntl"
require "io/nonblock"

check("users are found by id") { assert_equal `id -un`.chomp, Etc.getpwuid.name }
check("the page size") { assert_equal `getconf PAGESIZE`.to_i, Etc.sysconf(Etc::SC_PAGESIZE) }

check "a pipe is non-blocking until told otherwise" do
  IO.pipe do |reader, _writer|
    assert reader.nonblock?
    reader.nonblock(false) { assert_equal 0, reader.fcntl(Fcntl::F_GETFL) & Fcntl::O_NONBLOCK }
    assert reader.nonblock?
  end
end

check "the login name is the session's, or else USER" do
  session = IO.popen(["logname", { err: File::NULL }], &:read).chomp
  [nil, "someone"].each do |user|
    ENV["USER"] = user
    assert_equal session.empty? ? user : session, Etc.getlogin
  end
end
