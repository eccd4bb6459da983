require_relative "../check"
require "sqlite3"
require "timeout"

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)".freeze

def database = SQLite3::Database.new(":memory:").tap { it.execute_batch("CREATE TABLE t (a); INSERT INTO t VALUES ('b'), ('a'), ('c')") }

check "a function may use its own connection, but not its own statement, and may not close it" do
  db = database
  db.define_function("factorial") { |n| n < 2 ? 1 : n * db.get_first_value("SELECT factorial(?)", n - 1) }
  assert_equal 120, db.get_first_value("SELECT factorial(5)")
  own = nil
  db.define_function("misbehave") { |how| how == "close" ? db.close : own.public_send(how) && 1 }
  own = db.prepare("SELECT misbehave(?)")
  %w[close step].each { |how| assert_raises(SQLite3::MisuseException, /inside its own query/) { own.execute!(how) } }
  db.define_function("misbehave") { |_| own.close && 1 }
  assert_raises(SQLite3::Exception, "cannot use a closed statement") { own.execute!("anything") }
  assert_equal [[1]], db.execute("SELECT 1")
end

check "a long query inside a function is interrupted with the one around it" do
  db = database
  db.define_function("endless") { db.get_first_value("#{NUMBERS} SELECT max(i) FROM n") }
  db.define_function("patient") do
    Timeout.timeout(0.02) { db.get_first_value("SELECT endless()") }
  rescue Timeout::Error
    "gave up"
  end
  assert_raises(Timeout::Error) { Timeout.timeout(0.02) { db.execute("SELECT endless()") } }
  assert_equal [["gave up", 3]], db.execute("SELECT patient(), count(*) FROM t")
end

check "a query that calls Ruby for each row, or gives rows without end, can be interrupted" do
  db = database
  db.define_function("same", &:itself)
  assert_raises(Timeout::Error) { Timeout.timeout(0.02) { db.execute("#{NUMBERS} SELECT max(same(i)) FROM n") } }
  assert_raises(Timeout::Error) { Timeout.timeout(0.02) { db.execute("#{NUMBERS} SELECT i FROM n") } }
end

check "another thread waits while a function runs" do
  db = database
  entered, gate = Array.new(2) { Queue.new }
  db.define_function("pause") { (entered << 1) && gate.pop }
  first = Thread.new { db.get_first_value("SELECT pause()") }
  entered.pop
  second = Thread.new { db.get_first_value("SELECT 2") }
  Thread.pass until second.stop?
  gate << 1
  assert_equal [1, 2], [first.value, second.value]
end

check "a collation orders rows, and nothing that was written with a failing one is kept" do
  db = database
  backwards = Class.new { def compare(left, right) = [left, right].include?("bad") ? raise(IOError) : right <=> left }.new
  db.collation("backwards", backwards)
  assert_equal %w[c b a], db.execute("SELECT a FROM t ORDER BY a COLLATE backwards").flatten
  db.execute("CREATE INDEX by_a ON t (a COLLATE backwards)")
  assert_raises(IOError) { db.execute("INSERT INTO t VALUES ('bad')") }
  db.transaction
  assert_raises(IOError) { db.execute("INSERT INTO t VALUES ('bad')") }
  assert_raises(SQLite3::AbortException) { db.commit }
  db.execute("/* undo */ ROLLBACK -- to the start")
  assert_equal [[["ok"]], 3], [db.integrity_check, db.get_first_value("SELECT count(*) FROM t")]
end

check "an authorizer refuses and hides, and a tracer sees each statement" do
  db = database
  db.authorizer { |action, *| { 9 => false, 20 => nil }.fetch(action, true) }
  db.trace((traced = []).method(:push))
  assert_raises(SQLite3::AuthorizationException) { db.execute("DELETE FROM t") }
  assert_equal [nil, 7], db.get_first_row("SELECT a, ? FROM t", 7)
  assert_equal ["SELECT a, 7 FROM t"], traced
  db.trace { db.execute("SELECT 1") }
  assert_raises(SQLite3::MisuseException) { db.execute("SELECT 2") }
end

check "statement_timeout ends a long statement" do
  db = database
  db.statement_timeout = 20
  assert_raises(SQLite3::InterruptException) { db.execute("#{NUMBERS} SELECT max(i) FROM n") }
end
