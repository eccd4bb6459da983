require_relative "../support"
require "pg"

URL = ENV.fetch("RUTILE_TEST_POSTGRES")

def poll(db)
  until [PG::PGRES_POLLING_OK, PG::PGRES_POLLING_FAILED].include?(need = db.connect_poll)
    assert db.socket_io.wait(need == PG::PGRES_POLLING_READING ? IO::READABLE : IO::WRITABLE, PATIENCE)
  end
  need
end

def statuses(db, count) = Array.new(count) { db.get_result&.res_status&.delete_prefix("PGRES_") }

check "a connection is opened step by step, over TLS too" do
  %w[disable require].each do |sslmode|
    PG::Connection.connect_start(URL, sslmode:) do |db|
      assert_equal PG::CONNECTION_STARTED, db.status
      assert_raises(PG::UnableToSend) { db.exec("SELECT 1") }
      assert_equal [PG::PGRES_POLLING_OK, sslmode == "require"], [poll(db), db.ssl_in_use?]
      first = db.backend_pid
      db.reset_start
      assert_equal PG::PGRES_POLLING_OK, poll(db)
      assert db.exec("SELECT pg_backend_pid()").getvalue(0, 0).to_i != first
    end
  end
end

check "a step never waits, and a failure is told by the status" do
  with_stalling_server do |port, peers|
    db = PG::Connection.connect_start(host: "127.0.0.1", port:, user: "nobody")
    eventually("the request") { db.connect_poll == PG::PGRES_POLLING_READING }
    assert_equal PG::PGRES_POLLING_READING, db.connect_poll
    db.close
    assert_hung_up(peers.pop)
  end
  db = PG::Connection.connect_start(URL, password: "wrong")
  assert_equal [PG::PGRES_POLLING_FAILED, PG::CONNECTION_BAD], [poll(db), db.status]
  assert db.error_message.include?("password authentication failed")
end

check "a pipeline answers in order, and skips to the next Sync after an error" do
  PG.connect(URL) do |db|
    db.enter_pipeline_mode
    db.send_prepare("half", "SELECT 10 / $1::int")
    [2, 0, 5].each { db.send_query_prepared("half", [it]) }
    db.pipeline_sync
    db.send_query_prepared("half", [10])
    db.pipeline_sync
    assert_raises(PG::Error, /uncollected/) { db.exit_pipeline_mode }
    assert_raises(PG::UnableToSend) { db.exec("SELECT 1") }
    assert_equal ["COMMAND_OK", nil, "TUPLES_OK", nil, "FATAL_ERROR", nil, "PIPELINE_ABORTED", nil], statuses(db, 8)
    assert_equal [PG::PQ_PIPELINE_ABORTED, ["PIPELINE_SYNC"], PG::PQ_PIPELINE_ON], [db.pipeline_status, statuses(db, 1), db.pipeline_status]
    assert_equal [[["1"]], ["PIPELINE_SYNC"]], [db.get_last_result.values, statuses(db, 1)]
    db.exit_pipeline_mode
    assert_equal [["3"]], db.exec("SELECT 3").values
  end
end

check "a commit that fails at the Sync is an error before it" do
  PG.connect(URL) do |db|
    db.exec("CREATE TEMP TABLE once (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    db.enter_pipeline_mode
    db.send_query_params("INSERT INTO once VALUES (1), (1)", [])
    db.pipeline_sync
    assert_equal ["COMMAND_OK", nil, "FATAL_ERROR", nil, "PIPELINE_SYNC", nil], statuses(db, 6)
  end
end

check "a pipeline larger than the sockets' buffers does not deadlock" do
  PG.connect(URL, sslmode: "disable") do |db|
    db.enter_pipeline_mode
    text = "x" * 500_000
    30.times { db.send_query_params("SELECT $1::text", [text]) }
    db.pipeline_sync
    assert_equal [text] * 30, Array.new(30) { db.get_last_result.getvalue(0, 0) }
  end
end

check "an interrupted pipeline is cancelled, and its connection closed" do
  db, watcher = Array.new(2) { PG.connect(URL) }
  state = -> { watcher.exec("SELECT wait_event FROM pg_stat_activity WHERE pid = #{db.backend_pid}").values }
  db.enter_pipeline_mode
  db.send_query_params("SELECT pg_sleep(60)", [])
  db.send_flush_request
  thread = Thread.new { db.get_result }
  eventually("the query") { state.call == [["PgSleep"]] && thread.stop? }
  thread.kill.join
  eventually("its end") { state.call.empty? }
  assert_raises(PG::ConnectionBad) { db.get_result }
end

check "in nonblocking mode, sending leaves the rest to flush" do
  PG.connect(URL, sslmode: "disable") do |db|
    db.setnonblocking(true)
    db.send_query_params("SELECT length($1)", ["x" * 8_000_000])
    db.socket_io.wait_writable(PATIENCE) until db.flush
    assert_equal [["8000000"]], db.get_last_result.values
  end
end
