require_relative "../support"
require_relative "../mysql_account"

db = connect
db.query("CREATE TEMPORARY TABLE notes (id int PRIMARY KEY AUTO_INCREMENT, body longtext) ENGINE = InnoDB")

def cell(result) = result.first.values[0]

check "rows come as hashes or arrays" do
  result = db.query("SELECT 1 AS n, 'é😀' AS word, NULL AS nothing")
  assert_equal [[{ "n" => 1, "word" => "é😀", "nothing" => nil }], %w[n word nothing], 1], [result.to_a, result.fields, result.count]
  assert_equal [[1, 2]], db.query("SELECT 1, 2", as: :array).to_a
  assert_equal [{ n: "1" }], db.query("SELECT 1 AS n", symbolize_keys: true, cast: false).to_a
  assert_equal [nil, 2, 1], [db.query("INSERT INTO notes (body) VALUES ('a'), ('b')"), db.affected_rows, db.last_id]
  assert_equal({ records: 2, duplicates: 0, warnings: 0 }, db.query_info)
end

check "each type survives a prepared statement and a plain query" do
  {
    "bigint" => -2**63, "bigint unsigned" => (2**64) - 1, "double" => 0.1, "decimal(30, 2)" => BigDecimal("12.25"),
    "decimal(30)" => 10**25, "date" => Date.new(2024, 2, 29), "datetime(6)" => Time.local(2024, 5, 6, 7, 8, 9, 123_456),
    "blob" => (0..255).to_a.pack("C*"), "text" => "'; -- é", "year" => 2024, "varchar(1)" => "", "int" => nil
  }.each do |type, value|
    db.query("CREATE OR REPLACE TEMPORARY TABLE typed (value #{type})")
    db.prepare("INSERT INTO typed VALUES (?)").execute(value)
    found = [cell(db.query("SELECT * FROM typed")), cell(db.prepare("SELECT * FROM typed").execute)]
    assert_equal [[value, value.class]] * 2, found.map { [_1, _1.class] }
  end
end

check "booleans, times and zones" do
  db.query("CREATE OR REPLACE TEMPORARY TABLE typed (a tinyint(1), b bit(1), c time, d datetime, e date)")
  db.query("INSERT INTO typed VALUES (1, 0, '01:02:03', '2024-01-01 00:00:00', '0000-00-00')")
  found = db.query("SELECT * FROM typed", cast_booleans: true, database_timezone: :utc, as: :array).first
  assert_equal [true, false, Time.utc(2000, 1, 1, 1, 2, 3), Time.utc(2024), nil], found
end

check "escaping holds with either meaning of a backslash" do
  ["NO_BACKSLASH_ESCAPES", ""].each do |mode|
    db.query("SET sql_mode = '#{mode}'")
    ["it's", "\\", "\\'; --", "\0\n\r\x1a\"é"].each { assert_equal _1, cell(db.query("SELECT '#{db.escape(_1)}'")) }
  end
end

check "errors have their number and state, and leave the connection fit" do
  error = assert_raises(Mysql2::Error, /Duplicate entry/) { db.query("INSERT INTO notes VALUES (1, 'again')") }
  assert_equal [1062, "23000"], [error.error_number, error.sql_state]
  assert_raises(Mysql2::Error, /syntax/) { db.query("SELECT 1; SELECT 2") }
  assert_raises(Mysql2::Error, /syntax/) { db.prepare("nonsense") }
  assert_raises(Mysql2::Error, /Bind parameter count/) { db.prepare("SELECT ?").execute }
  assert_raises(TypeError) { db.prepare("SELECT ?").execute(Object.new) }
  assert_raises(Mysql2::Error) { db.prepare("SELECT 1").tap(&:close).execute }
  assert_equal 7, cell(db.query("SELECT 7"))
end

check "a transaction commits, or rolls back" do
  %w[COMMIT ROLLBACK].each { |ending| ["BEGIN", "INSERT INTO notes (body) VALUES ('#{ending}')", ending].each { db.query(_1) } }
  assert_equal %w[a b COMMIT], db.query("SELECT body FROM notes ORDER BY id").map { _1["body"] }
end

check "several results are read in turn, and none is taken for a later query's" do
  many = connect(flags: Mysql2::Client::MULTI_STATEMENTS)
  assert_equal 1, cell(many.query("SELECT 1; SELECT 2; SELECT 3"))
  assert_equal [true, 2], [many.next_result, cell(many.store_result)]
  assert_raises(Mysql2::Error, /out of sync/) { many.query("SELECT 4") }
  many.abandon_results!
  assert_equal [5, false], [cell(many.query("SELECT 5")), many.next_result]
end

check "streamed and deferred results" do
  rows = db.query("SELECT seq FROM seq_1_to_20000", stream: true, cache_rows: false, as: :array)
  assert_equal 200_010_000, rows.sum(&:first)
  assert_raises(Mysql2::Error, /already fetched/) { rows.to_a }
  assert_equal [nil, 6], [db.query("SELECT 6", async: true), cell(db.async_result)]
end

check "a value longer than one packet" do
  text = "x" * 17_000_000
  assert text == cell(db.prepare("SELECT ?").execute(text))
  assert_equal text.size, cell(db.query("SELECT length('#{text}')"))
end

check "a closed client says so" do
  assert db.ping
  db.close
  assert db.closed? && !db.ping
  assert_raises(Mysql2::Error, /not connected/) { db.query("SELECT 1") }
end

check "a bound value keeps its type, and a time its wall clock" do
  db = connect
  assert_equal [(10**30) + 1, Date.new(2020, 2, 29)], db.prepare("SELECT ? + 1, ?").execute(10**30, Date.new(2020, 2, 29), as: :array).first
  clock = db.prepare("SELECT CAST(? AS CHAR)")
  [Time.new(2020, 1, 1, 12, 0, 0, "+05:00"), DateTime.new(2020, 1, 1, 12, 0, 0, "-03:00")].each do |time|
    assert_equal ["2020-01-01 12:00:00"], clock.execute(time, as: :array, database_timezone: :utc).first
  end
  assert_raises(RangeError) { clock.execute(BigDecimal("NaN")) }
end

check "results come in the connection's encoding, and say their types and what changed" do
  db = connect(encoding: "latin2")
  db.query("CREATE TEMPORARY TABLE words (word VARCHAR(9), kind ENUM('a'), note TEXT, price DECIMAL(5, 2)) CHARSET utf8mb4")
  db.query("INSERT INTO words (word) VALUES ('#{db.escape("żółw'".encode("ISO-8859-2")).encode("UTF-8")}')")
  result = db.query("SELECT * FROM words")
  assert_equal ["żółw'".encode("ISO-8859-2"), ["varchar(9)", "enum", "text", "decimal(5,2)"]], [result.first["word"], result.field_types]
  assert result.first.equal?(result.first) && result.server_flags[:no_index_used]
  db.query("USE mysql")
  assert_equal ["mysql"], db.session_track(Mysql2::Client::SESSION_TRACK_SCHEMA)
end
