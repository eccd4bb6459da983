require_relative "../check"
require "sqlite3"
require "tmpdir"

def database
  SQLite3::Database.open(":memory:") do |db|
    db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR(9) UNIQUE DEFAULT 'it''s')")
    yield db
  end
end

check "values keep their types" do
  database do |db|
    values = [nil, 1, -(2**63), (2**63) - 1, 1.5, "żółw\0!", "", "\xff\0".b, "".b]
    assert_equal [values], db.execute("SELECT #{(["?"] * values.size).join(",")}", values)
    kinds = [2**64, "a".to_blob, "".b, "", "é".encode("ISO-8859-1")].map { db.get_first_value("SELECT typeof(?)", it) }
    assert_equal %w[real blob blob text text], kinds
    assert_equal "é", db.get_first_value("SELECT ?", "é".encode("UTF-16LE"))
    assert_raises(RuntimeError, "can't prepare Symbol") { db.execute("SELECT ?", [:a]) }
  end
end

check "parameters bind by position and by name, and stay text" do
  database do |db|
    db.execute("INSERT INTO t (name) VALUES (?)", ["'); DROP TABLE t; --"])
    assert_equal [1, 1], [db.changes, db.last_insert_row_id]
    assert_equal [1, 2, 3], db.get_first_row("SELECT :a, @b, $c", a: 1, "b" => 2, "$c" => 3)
    assert_raises(SQLite3::Exception, "no such bind parameter") { db.execute("SELECT :a", b: 1) }
    assert_raises(SQLite3::RangeException) { db.execute("SELECT ?", [1, 2]) }
    assert_raises(SQLite3::SQLException, /NUL/) { db.execute("DELETE FROM t\0 WHERE id = 5") }
    db.results_as_hash = true
    assert_equal [{ "id" => 1, "name" => "'); DROP TABLE t; --" }], db.execute("SELECT * FROM t")
  end
end

check "a statement runs many times, and follows the schema" do
  database do |db|
    db.prepare("INSERT INTO t (name) VALUES (?); -- more") do |insert|
      assert_equal " -- more", insert.remainder
      %w[a b c].each { insert.execute(it) }
    end
    select = db.prepare("SELECT * FROM t WHERE id > ?")
    assert_equal [%w[id name], ["integer", "varchar(9)"]], [select.columns, select.types]
    assert_equal [2, "b"], select.execute(1).next
    assert_equal [[3, "c"]], select.execute!(2)
    db.execute("ALTER TABLE t ADD extra")
    assert_equal({ "id" => 3, "name" => "c", "extra" => nil }, select.execute(2).next_hash)
    assert_equal "SELECT * FROM t WHERE id > 2", select.expanded_sql
    select.close
    assert_raises(SQLite3::Exception, "cannot use a closed statement") { select.step }
  end
end

check "rows come in order, and an error comes after those before it" do
  database do |db|
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
    assert_equal (1..100).to_a, db.query("#{numbers} SELECT i FROM n") { it.first(100).flatten }
    seen = []
    assert_raises(SQLite3::SQLException, "integer overflow") do
      db.execute("#{numbers} SELECT abs(-9223372036854775804 - i) FROM n") { seen << it }
    end
    assert_equal 3, seen.size
  end
end

check "a write with RETURNING is committed even if its rows are not read" do
  database do |db|
    assert_equal 1, db.get_first_value("INSERT INTO t (name) VALUES ('a'), ('b') RETURNING id")
    assert_equal 2, db.get_first_value("SELECT count(*) FROM t")
  end
end

check "errors have their class, code and place" do
  database do |db|
    db.execute_batch("INSERT INTO t VALUES (1, 'a'); -- one\n INSERT INTO t VALUES (2, 'b'); /* end */ ")
    assert_equal 19, assert_raises(SQLite3::ConstraintException) { db.execute("INSERT INTO t VALUES (3, 'b')") }.code
    db.extended_result_codes = true
    assert_equal 2067, assert_raises(SQLite3::ConstraintException) { db.execute("INSERT INTO t VALUES (3, 'b')") }.code
    assert_raises(SQLite3::SQLException, "no such column: x:\nSELECT 'é', x\n            ^") { db.execute("SELECT 'é', x") }
  end
  assert_raises(SQLite3::CantOpenException) { SQLite3::Database.new("/absent/folder/db") }
  assert_raises(ArgumentError, /closed database/) { SQLite3::Database.new(":memory:").close.execute("SELECT 1") }
end

check "a transaction commits, or rolls back on any exception and on kill" do
  database do |db|
    assert_equal :value, db.transaction { db.execute("INSERT INTO t VALUES (1, 'a')") && :value }
    assert_raises(NotImplementedError) { db.transaction { db.execute("DELETE FROM t") && raise(NotImplementedError) } }
    Thread.new { db.transaction { db.execute("DELETE FROM t") && Thread.exit } }.join
    assert_equal [false, 1], [db.transaction_active?, db.get_first_value("SELECT count(*) FROM t")]
    db.transaction do
      assert_raises(SQLite3::SQLException, /within a transaction/) { db.transaction { :inner } }
      assert db.transaction_active?
    end
  end
end

check "a transaction in a dying thread commits, also when it is left by `break`" do
  database do |db|
    worker = Thread.new do
      sleep
    ensure
      db.transaction { db.execute("INSERT INTO t VALUES (1, 'a')") }
      db.transaction { break db.execute("INSERT INTO t VALUES (2, 'b')") }
      assert_raises(IOError) { db.transaction { db.execute("DELETE FROM t") && raise(IOError) } }
    end
    Thread.pass until worker.stop?
    worker.kill.join
    assert_equal 2, db.get_first_value("SELECT count(*) FROM t")
  end
end

check "no row is read before it is asked for" do
  database do |db|
    db.execute("INSERT INTO t SELECT value, value FROM json_each(?)", [(1..50).to_a.to_s])
    seen = []
    db.execute("SELECT id FROM t ORDER BY id") { |id,| db.execute("DELETE FROM t WHERE id = ?", [(seen << id).last + 1]) }
    assert_equal (1..50).step(2).to_a, seen
  end
end

check "functions and aggregates run in Ruby" do
  database do |db|
    db.create_function("twice", 1) { |function, value| function.result = value * 2 }
    db.create_aggregate("product", 1) do
      step { |state, value| state[:product] = (state[:product] || 1) * value }
      finalize { |state| state.result = state[:product] }
    end
    assert_equal [4, "aa"], db.get_first_row("SELECT twice(2), twice('a')")
    assert_equal [[8], [15]], db.execute("SELECT product(value) FROM json_each('[2,3,4,5]') GROUP BY value % 2")
    assert_equal [[nil]], db.execute("SELECT product(id) FROM t")
    assert_raises(NoMethodError) { db.execute("SELECT twice(NULL)") }
    assert_equal 6, db.get_first_value("SELECT twice(3)")
  end
end

check "pragmas have methods" do
  database do |db|
    assert_equal false, db.foreign_keys
    db.foreign_keys = true
    db.user_version = 7
    db.busy_timeout = 250
    assert_equal [true, 7, 250], [db.foreign_keys, db.user_version, db.get_first_value("PRAGMA busy_timeout")]
    assert_equal ["name", "varchar(9)", "it's"], db.table_info("t").last.values_at("name", "type", "dflt_value")
    assert_raises(SQLite3::Exception, /unrecognized/) { db.journal_mode = "wal; DROP TABLE t" }
  end
end

check "a forked child does not touch its parent's connection, and no other heap gets it" do
  Dir.mktmpdir do |folder|
    SQLite3::Database.open("#{folder}/é.db") do |db|
      db.execute_batch("CREATE TABLE t (a); BEGIN; INSERT INTO t VALUES (1)")
      assert Process.wait2(fork { exit db.close.closed? }).last.success?
      db.commit
      assert_raises(TypeError) { Thread::Isolated.new(db) { :sent } }
    end
    SQLite3::Database.new("#{folder}/é.db", readonly: true) do |db|
      assert_equal [[1]], db.execute("SELECT a FROM t")
      assert_raises(SQLite3::ReadOnlyException) { db.execute("DELETE FROM t") }
    end
  end
end

check "SQLite is built with the gem's options" do
  database do |db|
    assert_equal [3.0, 8.0, 2.0], db.get_first_row("SELECT sqrt(9), pow(2, 3), median(value) FROM json_each('[1,2,9]')")
    assert_equal [], %w[ENABLE_FTS5 ENABLE_DBSTAT_VTAB ENABLE_DBPAGE_VTAB USE_URI DEFAULT_WAL_SYNCHRONOUS=1] - db.compile_options.flatten
  end
end

check "each option of a new database is honoured, or refused by name" do
  Dir.mktmpdir do |folder|
    SQLite3::Database.new(path = "#{folder}/db") { it.execute("CREATE TABLE t (a)") }
    {
      { readonly: true } => ->(db) { assert_raises(SQLite3::ReadOnlyException) { db.execute("DELETE FROM t") } },
      { flags: SQLite3::Constants::Open::READONLY } => ->(db) { assert db.readonly? },
      { strict: true } => ->(db) { assert_raises(SQLite3::SQLException) { db.execute('SELECT "text"') } },
      { results_as_hash: true } => ->(db) { assert_equal [{ "a" => 1 }], db.execute("SELECT 1 AS a") },
      { default_transaction_mode: :exclusive } => lambda do |db|
        db.transaction { assert_raises(SQLite3::BusyException) { SQLite3::Database.open(path) { it.execute("SELECT * FROM t") } } }
      end
    }.each { |options, expectation| SQLite3::Database.open(path, options, &expectation) }
    assert_equal Encoding::UTF_16LE, SQLite3::Database.open("#{folder}/wide", { utf16: true }, &:encoding)
    assert_raises(SQLite3::CantOpenException) { SQLite3::Database.new("#{folder}/absent", readwrite: true) }
    assert_raises(SQLite3::SQLException, /absent/) { SQLite3::Database.new(path, extensions: ["#{folder}/absent"]) }
    assert_raises(SQLite3::SQLException, "no such vfs: absent") { SQLite3::Database.new(path, {}, "absent") }
  end
end

check "a backup copies some pages at a time, and keeps its destination to itself" do
  database do |db|
    db.execute("INSERT INTO t VALUES (1, randomblob(20000))")
    backup = SQLite3::Backup.new(copy = SQLite3::Database.new(":memory:"), "main", db, "main")
    assert_equal [0, 1], [backup.step(1), backup.pagecount - backup.remaining]
    assert_raises(SQLite3::MisuseException) { copy.execute("SELECT 1") }
    assert_equal [SQLite3::Constants::ErrorCode::DONE, nil], [backup.step(-1), backup.finish]
    assert_equal db.execute("SELECT * FROM t"), copy.execute("SELECT * FROM t")
    SQLite3::Backup.new(copy, "main", db, "main").step(1)
    db.close
    assert_equal [[1]], copy.execute("SELECT 1")
  end
end

check "rows are frozen, with their Strings" do
  rows = SQLite3::Database.new(":memory:").execute("SELECT 'text', x'00'")
  assert [rows, *rows, *rows[0]].all?(&:frozen?)
end
