# Measures how soon `Supervisor#stop(0)` ends a child that waits for a database or for TLS, and how soon the other side is
# rid of that work.
#
#   .ci/databases run target/release/rutile bench/stopping.rb [ROUNDS]
require "mysql2"
require "openssl"
require "pg"
require "sqlite3"
require "tmpdir"
require_relative "../tests/wire/mysql_account"

ROUNDS = Integer(ARGV.fetch(0, 50))
POSTGRES = ENV.fetch("RUTILE_TEST_POSTGRES")
PG_SLEEP = "SELECT pg_sleep(60)".freeze
MYSQL_SLEEP = "SELECT SLEEP(60)".freeze
ENDLESS = "INSERT INTO t WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n".freeze

def wait_in(kind, detail)
  case kind
  when :postgres then PG.connect(POSTGRES, sslmode: detail).exec(PG_SLEEP)
  when :mariadb then connect(ssl_mode: detail).query(MYSQL_SLEEP)
  when :sqlite then SQLite3::Database.new(detail).busy_timeout(60_000).execute(ENDLESS)
  when :handshake then OpenSSL::SSL::SSLSocket.new(TCPSocket.new("127.0.0.1", detail)).connect
  end
end

# The block says whether the other side is at work.
def measure(title, *wait)
  times = Array.new(ROUNDS) do
    supervisor = Supervisor.new
    supervisor.add_child(method(:wait_in), *wait)
    sleep 0.005 until yield
    started = Time.monotonic
    supervisor.stop(0)
    stopped = Time.monotonic
    sleep 0.0005 while yield
    [stopped, Time.monotonic].map { |moment| (moment - started) * 1000 }
  end
  cells = times.transpose.map { |column| format("%.1f, %.1f", column.sort[ROUNDS / 2], column.max) }
  puts "| #{title} | #{cells.join(" | ")} |"
end

def locked?(database)
  database.execute_batch("BEGIN IMMEDIATE; ROLLBACK")
  false
rescue SQLite3::BusyException
  true
end

puts "Milliseconds: the median and the worst of #{ROUNDS}", ""
puts "| The child is in | `stop(0)` returns | The other side is rid of it |", "|---|--:|--:|"

postgres = PG.connect(POSTGRES)
{ "disable" => "", "require" => ", over TLS" }.each do |mode, remark|
  measure("PostgreSQL's `pg_sleep(60)`#{remark}", :postgres, mode) do
    postgres.exec_params("SELECT FROM pg_stat_activity WHERE state = 'active' AND query = $1", [PG_SLEEP]).ntuples > 0
  end
end

mariadb = connect
{ disabled: "", required: ", over TLS" }.each do |mode, remark|
  measure("MariaDB's `SLEEP(60)`#{remark}", :mariadb, mode) do
    mariadb.query("SHOW FULL PROCESSLIST").any? { |row| row["Info"] == MYSQL_SLEEP }
  end
end

Dir.mktmpdir do |folder|
  SQLite3::Database.open("#{folder}/db") do |database|
    database.execute("CREATE TABLE t (a)")
    measure("An endless SQLite query", :sqlite, "#{folder}/db") { locked?(database) }
  end
end

server = TCPServer.new("127.0.0.1", 0)
peer = nil
measure("A stalled handshake", :handshake, server.addr[1]) do
  peer ||= server.accept.tap(&:wait_readable)
  peer = peer.close unless peer.read_nonblock(1 << 16, exception: false)
  peer
end
