require_relative "../support"
require_relative "../mysql_account"

def db = @db ||= connect
def backend(client = db) = client.query("SELECT connection_id() AS id").first["id"]
POOL = [db]

check "a new heap connects again, finds a held connection closed, and leaves the parent's alone" do
  own = backend
  assert Thread::Isolated.new { backend }.value != own
  assert_equal [true, false, nil], Thread::Isolated.new { [POOL[0].closed?, POOL[0].ping, POOL[0].close] }.value
  assert_raises(Mysql2::Error, /another heap.*on_new_heap/) { Thread::Isolated.new { backend(POOL[0]) }.join }
  assert_equal own, backend
end
