require_relative "../support"
require_relative "../mysql_account"

# SLEEP would notice a closed socket by itself after some seconds, and this does not.
SPIN = "SELECT 'stale', BENCHMARK(1e12, #{Process.pid})".freeze
$observer = connect

def running?(sql) = $observer.query("SHOW FULL PROCESSLIST").any? { _1["Info"] == sql }
def await_start(sql = SPIN) = eventually("the query start") { running?(sql) }
def await_cancel(sql = SPIN) = eventually("the query end") { !running?(sql) }
def run_on_server(sql, options) = connect(options).query(sql)

%i[disabled required].each do |ssl_mode|
  each_interruption do |start, interrupt|
    db = connect(ssl_mode:)
    waiter = start.call(-> { db.query(SPIN) })
    await_start
    interrupt.call(waiter)
    assert_equal [["fresh"]], db.query("SELECT 'fresh'", as: :array).to_a
    await_cancel
  end

  check "a supervisor's stop cancels the query" do
    [SPIN, "SELECT SLEEP(60), #{Process.pid}"].each do |sql|
      stopping_child(method(:run_on_server), sql, { ssl_mode: }) { await_start(sql) }
      await_cancel(sql)
    end
  end
end

check "Timeout and read_timeout cancel the query" do
  db = connect(reconnect: true)
  assert_raises(Timeout::Error) { Timeout.timeout(0.05) { db.prepare(SPIN).execute } }
  assert_equal [["fresh"]], db.query("SELECT 'fresh'", as: :array).to_a
  assert_raises(Mysql2::Error::TimeoutError) { connect(read_timeout: 0.05).query(SPIN) }
  await_cancel
end

check "close ends another thread's query" do
  db = connect
  waiter = Thread.new { assert_raises(Mysql2::Error) { db.query(SPIN) } }
  await_start
  db.close
  waiter.join
  await_cancel
end

check "a stream that is left half read holds the next query off, and never reads its rows" do
  db = connect
  rows = db.query("SELECT seq FROM seq_1_to_50000", stream: true)
  assert_equal({ "seq" => 1 }, rows.first)
  assert_raises(Mysql2::Error, /out of sync/) { db.query("SELECT 1") }
  db.abandon_results!
  later = db.query("SELECT 'later'", stream: true, as: :array)
  assert_raises(Mysql2::Error, /abandoned/) { rows.to_a }
  assert_equal [["later"]], later.to_a
end

check "threads that share a client each get their own rows" do
  db = connect
  assert_equal [*0..9], Array.new(10) { |n| Thread.new { db.query("SELECT #{n} AS n, SLEEP(0.001)").first["n"] } }.map(&:value)
end

check "a stalled handshake ends on a timeout or a stop" do
  with_stalling_server do |port, peers|
    stopping_child(method(:run_on_server), SPIN, { port: }) { eventually("a connection") { !peers.empty? } }
    assert_hung_up peers.pop
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { connect(port:) } }
    assert_raises(Mysql2::Error::ConnectionError, /timed out/) { connect(port:, connect_timeout: 0.1) }
  end
end

check "an interrupted query leaves its transaction open" do
  db = connect(reconnect: true)
  db.query("CREATE TEMPORARY TABLE steps (n INT)")
  db.query("BEGIN")
  db.query("INSERT INTO steps VALUES (1)")
  assert_raises(Timeout::Error) { Timeout.timeout(0.05) { db.query(SPIN) } }
  assert_equal [[1, 1]], db.query("SELECT n, @@in_transaction FROM steps", as: :array).to_a
end

check "reconnect never runs the rest of a transaction that was lost" do
  $observer.query("CREATE OR REPLACE TABLE lost (n INT)")
  { ->(db) { $observer.query("KILL #{db.thread_id}").then { db.query("SELECT 1") } } => "/* undo */ ROLLBACK",
    ->(db) { db.query(SPIN) } => "START TRANSACTION" }.each do |lose, start_over|
    db = connect(reconnect: true, read_timeout: 0.5)
    db.query("BEGIN")
    assert_raises(Mysql2::Error) { lose.call(db) }
    ["INSERT INTO lost VALUES (1)", "ROLLBACK TO SAVEPOINT a", "INSERT INTO lost VALUES (2)"].each do |sql|
      assert_raises(Mysql2::Error, /rolled back/) { db.query(sql) }
    end
    db.query(start_over)
    assert_equal [], db.query("SELECT * FROM lost").to_a
    db.close
  end
ensure
  $observer.query("DROP TABLE lost")
end
