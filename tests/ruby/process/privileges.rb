require_relative "../check"

def in_child = IO.popen("-") { |io| io ? io.read : print(yield.inspect) }

check "only root may take another's ids, and dropping them is for good" do
  outcome = in_child do
    Process::GID.change_privilege(4321)
    Process::UID.eid = 4321
    inside = Process::UID.switch { Process.euid }
    Process::Sys.seteuid(0)
    Process::UID.change_privilege(4321)
    [inside, Process.uid, Process.egid, assert_raises(Errno::EPERM) { Process::Sys.setuid(0) } && :kept]
  rescue Errno::EPERM
    :refused
  end
  assert_equal Process.uid == 0 ? "[0, 4321, 4321, :kept]" : ":refused", outcome
end
