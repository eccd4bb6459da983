require_relative "../check"
require "sqlite3"
require "timeout"
require "tmpdir"

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n".freeze

def with_file
  Dir.mktmpdir do |folder|
    SQLite3::Database.open("#{folder}/db") do |db|
      db.execute("CREATE TABLE t (a)")
      yield db, "#{folder}/db"
    end
  end
end

# A write that has begun holds the lock until it stops running.
def await_writer(db)
  loop do
    db.execute_batch("BEGIN IMMEDIATE; ROLLBACK")
    sleep 0.005
  end
rescue SQLite3::BusyException
  nil
end

check "Timeout, kill, a guard and `interrupt` end a query, and the connection goes on" do
  db = SQLite3::Database.new(":memory:")
  assert_raises(Timeout::Error) { Timeout.timeout(0.05) { db.execute(ENDLESS) } }
  assert Thread.new { db.execute(ENDLESS) }.tap { sleep 0.05 }.kill.join
  assert_raises(Cancellation::DeadlineExceeded) { Cancellation::Source.new(nil, 0.05).token.guard { db.execute(ENDLESS) } }
  interrupter = Thread.new { loop { sleep(0.05) && db.interrupt } }
  assert_raises(SQLite3::InterruptException) { db.execute(ENDLESS) }
  interrupter.kill.join
  assert_equal [[1]], db.execute("SELECT 1")
end

check "an interruption leaves other statements alone, and skips no row of its own" do
  db = SQLite3::Database.new(":memory:")
  other = db.query("SELECT value FROM json_each('[1,2,3]')")
  own = db.query("SELECT 1 UNION ALL SELECT (#{ENDLESS})")
  assert_equal [[1], [1]], [other.next, own.next]
  assert_raises(Timeout::Error) { Timeout.timeout(0.05) { own.next } }
  assert_raises(SQLite3::InterruptException) { own.next }
  assert_equal [2], other.next
  db.interrupt
  assert_raises(SQLite3::InterruptException) { other.next }
end

check "an interrupted write makes its transaction refuse all but a rollback" do
  with_file do |db, path|
    db.busy_timeout(60_000).transaction
    writer = Thread.new { db.execute("INSERT INTO t #{ENDLESS}") }
    SQLite3::Database.open(path) do |observer|
      await_writer(observer)
      writer.kill.join
      assert_raises(SQLite3::AbortException) { db.execute("INSERT INTO t VALUES (1)") }
      assert_raises(SQLite3::AbortException) { db.commit }
      db.rollback
      assert_equal [], db.execute("SELECT * FROM t")
    end
  end
end

check "a wait for a lock blocks only its caller, and can be interrupted" do
  with_file do |db, path|
    SQLite3::Database.open(path) do |waiter|
      waiter.execute("PRAGMA busy_timeout = 600000")
      db.transaction(:immediate)
      assert_raises(Timeout::Error) { Timeout.timeout(0.05) { waiter.execute("INSERT INTO t VALUES (1)") } }
      assert_equal 600_000, waiter.get_first_value("PRAGMA busy_timeout")
      db.busy_timeout = 600_000
      writer = Thread.new { waiter.execute("INSERT INTO t VALUES (2)") }
      sleep 0.02
      db.commit
      writer.join
      assert_equal [[2]], db.execute("SELECT * FROM t")

      tries = []
      waiter.busy_handler { |count| (tries << count).size < 3 }
      db.transaction(:immediate) { assert_raises(SQLite3::BusyException) { waiter.execute("DELETE FROM t") } }
      assert_equal [0, 1, 2], tries
    end
  end
end

check "a supervisor's stop ends the query, which frees its lock" do
  with_file do |db, path|
    supervisor = Supervisor.new
    write = ->(file) { SQLite3::Database.new(file).busy_timeout(60_000).execute("INSERT INTO t #{ENDLESS}") }
    supervisor.add_child(write, path)
    await_writer(db)
    assert_equal false, supervisor.stop(0)
    db.busy_timeout = 60_000
    assert_equal [[1]], db.execute("INSERT INTO t VALUES (1) RETURNING a")
  end
end

check "threads share a connection" do
  db = SQLite3::Database.new(":memory:")
  assert_equal (0...20).to_a, Array.new(20) { |n| Thread.new { db.get_first_value("SELECT ?", n) } }.map(&:value)
end

check "a thread that makes one long query after another lets others in between" do
  db = SQLite3::Database.new(":memory:")
  hog = Thread.new { loop { db.execute(ENDLESS.sub("FROM n)", "FROM n LIMIT 5000)")) } }
  assert_equal [[[1]]], Array.new(5) { sleep(0.002) && db.execute("SELECT 1") }.uniq
  hog.kill.join
end

check "`interrupt` ends a wait for a lock" do
  with_file do |db, path|
    db.transaction(:immediate)
    SQLite3::Database.open(path) do |waiter|
      waiter.busy_timeout = 600_000
      interrupter = Thread.new { loop { sleep(0.02) && waiter.interrupt } }
      assert_raises(SQLite3::Exception) { waiter.execute("DELETE FROM t") }
      interrupter.kill.join
    end
  end
end

check "one long instruction lets other threads run" do
  db = SQLite3::Database.new(":memory:")
  db.execute("PRAGMA page_size = 512")
  db.execute("CREATE TABLE wide AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 40000) SELECT zeroblob(400) FROM n")
  count = db.prepare("SELECT count(*) FROM wide")
  is_counting = has_seen = false
  watcher = Thread.new { Thread.pass until (has_seen = is_counting && Thread.main.stop?) }
  # Only a query that has left for another OS thread shows its caller as stopped.
  200.times do
    is_counting = true
    assert_equal [40_000], count.reset!.step
    is_counting = false
    break if has_seen
  end
  watcher.kill.join
  assert has_seen
end
