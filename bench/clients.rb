# Times the database clients and TLS. It runs unchanged on CRuby with the real gems, and prints the median of each row.
#
#   .ci/databases run target/release/rutile bench/clients.rb [FILTER] [SECONDS]
#   .ci/databases run ruby --yjit bench/clients.rb [FILTER] [SECONDS]
require "openssl"
require "socket"
require "uri"

FILTER = Regexp.new(ARGV.fetch(0, ""))
SECONDS = Float(ARGV.fetch(1, 2))
ROWS = 10_000
COLUMNS = "(id integer PRIMARY KEY, name varchar(40), score double precision, visits integer, note text)".freeze
BULK = 16 << 20

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
def row(id) = [id, "person #{id}", id / 8.0, id % 100, ("a note of some length about #{id}" if id.odd?)]

# The first half of the time warms up.
def measure(name, batch, &work)
  return unless FILTER.match?(name)

  times = []
  stop = now + SECONDS
  while times.size < 4 || now < stop
    start = now
    batch.times(&work)
    times << ((now - start) / batch)
  end
  later = times.drop(times.size / 2).sort
  printf("%-28s %12.2f µs\n", name, later[later.size / 2] * 1e6)
end

# Each of the three is a lambda on a prepared statement, and a read gives all its rows as Arrays of Ruby values.
def measure_database(name, insert:, find:, read:)
  1.upto(ROWS) { insert.call(row(it)) }
  raise "#{name} gives other rows" unless read.call == (1..ROWS).map { row(it) } && find.call(7) == [row(7)]

  measure("#{name} lookup", 200) { find.call((it * 37 % ROWS) + 1) }
  measure("#{name} read #{ROWS} rows", 1) { read.call }
  last = ROWS
  measure("#{name} insert", 200) { insert.call(row(last += 1)) }
end

def sqlite
  require "sqlite3"
  db = SQLite3::Database.new(":memory:")
  db.execute("CREATE TABLE people #{COLUMNS}")
  insert, find, read = ["INSERT INTO people VALUES (?, ?, ?, ?, ?)", "SELECT * FROM people WHERE id = ?", "SELECT * FROM people"].map { db.prepare(it) }
  measure_database("sqlite3", insert: -> { insert.execute!(*it) }, find: -> { find.execute!(it) }, read: -> { read.execute! })
end

# The table is temporary, and TLS is off, so that little but the client is timed.
def postgres
  require "pg"
  db = PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES"), sslmode: "disable")
  db.type_map_for_results = PG::BasicTypeMapForResults.new(db)
  db.exec("CREATE TEMP TABLE people #{COLUMNS}")
  db.prepare("insert", "INSERT INTO people VALUES ($1, $2, $3, $4, $5)")
  db.prepare("find", "SELECT * FROM people WHERE id = $1")
  db.prepare("read", "SELECT * FROM people")
  measure_database("pg", insert: -> { db.exec_prepared("insert", it) }, find: -> { db.exec_prepared("find", [it]).values },
                         read: -> { db.exec_prepared("read").values })
end

def mysql
  require "mysql2"
  url = URI(ENV.fetch("RUTILE_TEST_MYSQL"))
  db = Mysql2::Client.new(host: url.host, port: url.port, username: url.user, password: url.password, database: url.path[1..], ssl_mode: :disabled, as: :array)
  db.query("CREATE TEMPORARY TABLE people #{COLUMNS}")
  insert, find, read = ["INSERT INTO people VALUES (?, ?, ?, ?, ?)", "SELECT * FROM people WHERE id = ?", "SELECT * FROM people"].map { db.prepare(it) }
  measure_database("mysql2", insert: -> { insert.execute(*it) }, find: -> { find.execute(it).to_a }, read: -> { read.execute.to_a })
  measure("mysql2 read, unprepared", 1) { db.query("SELECT * FROM people WHERE id <= #{ROWS}").to_a }
end

def tls_contexts
  key = OpenSSL::PKey::EC.generate("prime256v1")
  certificate = OpenSSL::X509::Certificate.new
  certificate.version = 2
  certificate.subject = certificate.issuer = OpenSSL::X509::Name.parse("/CN=localhost")
  certificate.public_key = key
  certificate.not_before, certificate.not_after = Time.now - 60, Time.now + 3600
  certificate.sign(key, "SHA256")
  [{ cert: certificate, key:, verify_mode: OpenSSL::SSL::VERIFY_NONE }, { cert_store: OpenSSL::X509::Store.new.add_cert(certificate) }].map do |settings|
    OpenSSL::SSL::SSLContext.new.tap { it.set_params(min_version: :TLS1_3, ciphersuites: "TLS_AES_128_GCM_SHA256", groups: "X25519", **settings) }
  end
end

# Both ends are in this process, on a pair of Unix sockets.
def with_tls(contexts, serve)
  server, client = UNIXSocket.pair.zip(contexts).map { |socket, context| OpenSSL::SSL::SSLSocket.new(socket, context).tap { it.sync_close = true } }
  serving = Thread.new { serve.call(server.accept) }
  client.hostname = "localhost"
  yield client.connect
  serving.join
  [server, client].each(&:close)
end

def tls
  contexts = tls_contexts
  measure("tls handshake", 10) { with_tls(contexts, -> { it.write(".") }) { it.read(1) } }
  piece, buffer = "x".b * 65_536, String.new
  measure("tls transfer #{BULK >> 20} MiB", 1) do
    with_tls(contexts, ->(peer) { (BULK / piece.size).times { peer.write(piece) } }) do |client|
      left = BULK
      left -= client.readpartial(piece.size, buffer).size while left > 0
    end
  end
end

sqlite
postgres
mysql
tls
