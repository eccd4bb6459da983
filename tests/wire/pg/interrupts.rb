require_relative "../support"
require "pg"

URL = ENV.fetch("RUTILE_TEST_POSTGRES")
SLEEP = "SELECT 'stale', pg_sleep(60) -- #{Process.pid}".freeze
$observer = PG.connect(URL)

def sleeping? = $observer.exec_params("SELECT FROM pg_stat_activity WHERE state = 'active' AND query = $1", [SLEEP]).ntuples > 0
def await_sleep = eventually("the query start") { sleeping? }
def await_cancel = eventually("the query end") { !sleeping? }
def sleep_on_server(settings) = PG.connect(URL, settings).exec(SLEEP)

%w[disable require].each do |sslmode|
  each_interruption do |start, interrupt|
    db = PG.connect(URL, sslmode:)
    waiter = start.call(-> { db.exec(SLEEP) })
    await_sleep
    interrupt.call(waiter)
    await_cancel
    assert_equal [["fresh"]], db.exec("SELECT 'fresh'").values
    db.close
  end

  check "a supervisor's stop cancels the query" do
    stopping_child(method(:sleep_on_server), { sslmode: }) { await_sleep }
    await_cancel
  end
end

check "however early or late the timeout, the next query gets its own rows and is not cancelled" do
  db = PG.connect(URL)
  random = Random.new(9)
  40.times do |round|
    begin
      Timeout.timeout(0.00001 + random.rand(0.003)) { db.exec(round.even? ? SLEEP : "SELECT 'stale' FROM generate_series(1, 2000)") }
    rescue Timeout::Error
      nil
    end
    assert_equal round.to_s, Timeout.timeout(PATIENCE) { db.exec("SELECT #{round}, pg_sleep(0.002)").getvalue(0, 0) }
  end
end

check "an interrupted transaction rolls back" do
  db = PG.connect(URL)
  db.exec("CREATE TEMP TABLE marks (n int)")
  Thread.new { db.transaction { db.exec("INSERT INTO marks VALUES (1)") && Thread.current.kill } }.join
  waiter = Thread.new { db.transaction { db.exec("INSERT INTO marks VALUES (2)") && db.exec(SLEEP) } }
  await_sleep
  waiter.kill.join
  assert_equal [[], PG::PQTRANS_IDLE], [db.exec("TABLE marks").values, db.transaction_status]
end

def copy_forever(table) = PG.connect(URL).then { |db| db.copy_data("COPY #{table} FROM STDIN") { db.put_copy_data("1\n") && sleep } }

check "a stop in the middle of a COPY keeps none of it" do
  table = "copied_#{Process.pid}"
  $observer.exec("CREATE TABLE #{table} (n int)")
  copying = -> { $observer.exec("SELECT FROM pg_stat_activity WHERE query LIKE 'COPY #{table} %'").ntuples > 0 }
  stopping_child(method(:copy_forever), table) { eventually("the COPY", &copying) }
  eventually("its end") { !copying.call }
  assert_equal [], $observer.exec("TABLE #{table}").values
  $observer.exec("DROP TABLE #{table}")
end

check "under a fiber scheduler, a query blocks only its fiber" do
  order = []
  holder = PG.connect(URL).tap { _1.exec("SELECT pg_advisory_lock(#{Process.pid})") }
  Thread.new do
    Fiber.set_scheduler(Rutile::FiberScheduler.new)
    Fiber.schedule { PG.connect(URL) { _1.exec("SELECT pg_advisory_lock(#{Process.pid})") }.then { order << :locked } }
    Fiber.schedule { holder.exec("SELECT pg_sleep(0.1)").then { order << :releasing }.then { holder.close } }
  end.join(PATIENCE)
  assert_equal %i[releasing locked], order
end

check "threads that share a connection each get their own rows" do
  db = PG.connect(URL)
  assert_equal [*"0".."9"], Array.new(10) { |n| Thread.new { db.exec("SELECT #{n}, pg_sleep(0.001)").getvalue(0, 0) } }.map(&:value)
end

check "cancel and close end another thread's query" do
  { cancel: PG::QueryCanceled, close: PG::ConnectionBad }.each do |action, error|
    db = PG.connect(URL)
    waiter = Thread.new { assert_raises(error) { db.exec(SLEEP) } }
    await_sleep
    db.public_send(action)
    waiter.join
    await_cancel
  end
end

check "a process that exits at once still cancels its query" do
  reader, writer = IO.pipe
  child = fork { Thread.new { sleep_on_server({}) }.then { reader.read(1) } }
  await_sleep
  writer.write("x")
  Process.wait(child)
  await_cancel
end

check "a connection whose query cannot be cancelled refuses further use" do
  server = TCPServer.new("127.0.0.1", 0)
  greeter = Thread.new { server.accept.tap { _1.write(["R", 8, 0, "K", 12, 1, 2, "Z", 5, "I"].pack("aNNaNNNaNa")) } }
  db = PG.connect(URL, port: server.addr[1], sslmode: "disable")
  server.close
  assert_raises(Timeout::Error) { Timeout.timeout(0.05) { db.exec("SELECT 1") } }
  assert_raises(PG::ConnectionBad, /in doubt/) { db.exec("SELECT 2") }
  assert !greeter.value.read.include?("SELECT 2")
end

check "a stalled handshake ends on a timeout or a stop" do
  with_stalling_server(->(peer) { peer.read(8) && peer.write("S") }) do |port, peers|
    stopping_child(method(:sleep_on_server), { port: }) { eventually("a connection") { !peers.empty? } }
    assert_hung_up peers.pop
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { PG.connect(URL, port:) } }
    assert_raises(PG::ConnectionBad, /timeout expired|timed out/) { PG.connect(URL, port:, connect_timeout: 0.1) }
  end
end

check "a connection cannot cross heaps" do
  assert_raises(TypeError) { Thread.new(->(db) { db }, $observer) }
end

check "a transaction in the `ensure` of a killed thread is committed" do
  PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES")) do |db|
    db.exec("CREATE TEMP TABLE log (n int)")
    worker = Thread.new do
      db.transaction { db.exec("INSERT INTO log VALUES (1)") && sleep }
    ensure
      db.transaction { db.exec("INSERT INTO log VALUES (2)") }
    end
    Thread.pass until worker.stop? && db.transaction_status == PG::PQTRANS_INTRANS
    worker.kill.join
    assert_equal [["2"]], db.exec("TABLE log").values
  end
end
