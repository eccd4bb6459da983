require_relative "../support"
require "pg"

module Store
  def self.db = @db ||= PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES"))
  def self.backend(db = self.db) = db.exec("SELECT pg_backend_pid()").getvalue(0, 0)
end
POOL = [Store.db]

check "a new heap connects again, finds a held connection closed, and leaves the parent's alone" do
  own = Store.backend
  assert Thread::Isolated.new { Store.backend }.value != own
  assert_equal [true, PG::CONNECTION_BAD], Thread::Isolated.new { [POOL[0].finished?, POOL[0].status] }.value
  assert_raises(PG::ConnectionBad, /another heap.*on_new_heap/) { Thread::Isolated.new { Store.backend(POOL[0]) }.join }
  assert Thread::Isolated.new { Store.backend(POOL[0].reset) }.value != own
  Thread::Isolated.new { POOL[0].close }.join
  assert_raises(TypeError, /PG::Connection cannot cross/) { Thread.new(Store.method(:backend), Store.db) }
  assert_equal own, Store.backend
end
