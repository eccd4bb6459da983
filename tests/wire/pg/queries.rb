require_relative "../support"
require "pg"
require "date"
require "bigdecimal"

db = PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES"))
db.exec("CREATE TEMP TABLE notes (id int PRIMARY KEY, body text)")

check "a result is text, with its columns' facts" do
  result = db.exec("SELECT 1 AS n, 'é' AS \"Word\", NULL AS nothing")
  assert_equal [{ "n" => "1", "Word" => "é", "nothing" => nil }], result.to_a
  assert_equal [1, 3, 23, "SELECT 1", 1], [result.ntuples, result.nfields, result.ftype(0), result.cmd_status, result.fnumber('"Word"')]
  assert_equal [["é"], true, 2], [result.field_values("Word"), result.getisnull(0, 2), result.getlength(0, 1)]
  assert_equal({ n: "1", Word: "é", nothing: nil }, db.exec("SELECT 1 AS n, 'é' AS \"Word\", NULL AS nothing").field_names_as(:symbol)[0])
  assert_raises(IndexError) { result[1] }
  assert_raises(ArgumentError) { result.getvalue(0, 3) }
  assert db.exec("SELECT 1") { _1 }.cleared?
  assert_equal [["2"]], db.exec("SELECT 1; SELECT 2").values
  assert_equal PG::PGRES_EMPTY_QUERY, db.exec("").result_status
end

check "parameters stay data" do
  texts = ["'; DROP TABLE notes; --", "\\'", "", "naïve".encode("ISO-8859-1"), nil]
  texts.each { assert_equal [[_1&.encode("UTF-8")]], db.exec_params("SELECT $1::text", [_1]).values }
  bytes = (0..255).to_a.pack("C*")
  assert_equal bytes, db.exec_params("SELECT $1", [{ value: bytes, type: 17, format: 1 }], 1).getvalue(0, 0)
  assert_raises(ArgumentError) { db.exec_params("SELECT $1::text", ["a\0b"]) }
  assert_raises(ArgumentError) { db.exec("SELECT 1\0; SELECT 2") }
  assert_equal [["3"]], db.exec_params("SELECT $1::int + $2", [1, 2]).values
end

check "escaping holds with either meaning of a backslash" do
  db.exec("SET escape_string_warning = off")
  %w[off on].each do |setting|
    db.exec("SET standard_conforming_strings = #{setting}")
    ["it's", "\\", "\\'; --", "\"é\""].each do |text|
      result = db.exec("SELECT '#{db.escape_string(text)}', #{db.escape_literal(text)} AS #{db.quote_ident(text)}")
      assert_equal [[text, text], text], [result.values[0], result.fname(1)]
    end
    bytes = "\0\\'\xff".b
    assert_equal bytes, db.unescape_bytea(db.exec("SELECT '#{db.escape_bytea(bytes)}'::bytea").getvalue(0, 0))
  end
end

check "prepared statements" do
  db.prepare("add", "INSERT INTO notes VALUES ($1, $2)")
  assert_equal [1, 1], [1, 2].map { db.exec_prepared("add", [_1, "note"]).cmd_tuples }
  assert_equal [2, 25], db.describe_prepared("add").then { [_1.nparams, _1.paramtype(1)] }
  assert_raises(PG::InvalidSqlStatementName) { db.exec_prepared("missing") }
end

check "errors have their class and fields, and leave the connection fit" do
  error = assert_raises(PG::UniqueViolation, /\AERROR:  duplicate key.*\nDETAIL:  Key/) { db.exec_prepared("add", [1, "again"]) }
  assert error.is_a?(PG::IntegrityConstraintViolation) && error.connection.equal?(db)
  assert_equal %w[23505 notes_pkey], [PG::PG_DIAG_SQLSTATE, PG::PG_DIAG_CONSTRAINT_NAME].map { error.result.error_field(_1) }
  assert_raises(PG::DivisionByZero) { db.exec("SELECT 1 / (3 - n) FROM generate_series(1, 5) n") }
  assert_equal [["7"]], db.exec("SELECT 7").values
end

check "a transaction commits, or rolls back" do
  assert_equal PG::PQTRANS_INTRANS, db.transaction { db.exec_prepared("add", [3, "kept"]) && db.transaction_status }
  assert_raises(IOError) { db.transaction { db.exec_prepared("add", [4, "lost"]) && raise(IOError) } }
  assert_raises(PG::SyntaxError) { db.transaction { db.exec_prepared("add", [5, "lost"]) && db.exec("nonsense") } }
  assert_equal [%w[1 2 3], PG::PQTRANS_IDLE], [db.exec("SELECT id FROM notes ORDER BY 1").column_values(0), db.transaction_status]
end

check "type maps carry values both ways" do
  typed = PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES"))
  typed.type_map_for_results = PG::BasicTypeMapForResults.new(typed)
  typed.type_map_for_queries = PG::BasicTypeMapForQueries.new(typed)
  {
    "bigint" => -2**63, "float8" => -Float::INFINITY, "numeric" => BigDecimal("1.25"), "bool" => false, "date" => Date.new(2024, 2, 29),
    "timestamptz" => Time.at(1_700_000_000, 123_456, :usec), "jsonb" => { "a" => [1, nil] }, "bigint[]" => [[1, nil], [3, 4]],
    "text[]" => ["", "NULL", nil, "a,b", "{\"\\ é"], "bytea" => PG::BasicTypeMapForQueries::BinaryData.new("\0\xff".b)
  }.each { |type, value| assert_equal [[value]], typed.exec_params("SELECT $1::#{type}", [value]).values }
  typed.close
end

check "results can be fetched later, and row by row" do
  db.send_query("SELECT 1; SELECT 2")
  assert_raises(PG::UnableToSend) { db.send_query("SELECT 3") }
  assert_equal [[["1"]], [["2"]], nil], Array.new(3) { db.get_result&.values }
  db.send_query("SELECT generate_series(1, 3)")
  db.set_single_row_mode
  assert_equal [["1"], ["2"], ["3"]], db.get_result.stream_each_row.to_a
  db.send_query("SELECT 'unread'")
  assert_equal [["mine"]], db.exec("SELECT 'mine'").values
end

check "large values and many rows" do
  text = "x" * 5_000_000
  assert text == db.exec_params("SELECT $1::text", [text]).getvalue(0, 0)
  assert_equal "20000", db.exec("SELECT generate_series(1, 20000)").getvalue(19_999, 0)
end

check "COPY in both directions" do
  rows = [["10", "a\tb\\\n"], ["11", nil]]
  copied = db.copy_data("COPY notes FROM STDIN", PG::TextEncoder::CopyRow.new) { rows.each { |row| db.put_copy_data(row) } }
  assert_equal 2, copied.cmd_tuples
  read = []
  db.copy_data("COPY (SELECT * FROM notes WHERE id > 9 ORDER BY 1) TO STDOUT", PG::TextDecoder::CopyRow.new) do
    while (row = db.get_copy_data) do read << row end
  end
  assert_equal rows, read
  assert_raises(PG::InvalidTextRepresentation) { db.copy_data("COPY notes FROM STDIN") { db.put_copy_data("x\ty\n") } }
  assert_raises(IOError) { db.copy_data("COPY notes FROM STDIN") { db.put_copy_data("12\ty\n") && raise(IOError) } }
  assert_raises(PG::NotAllCopyDataRetrieved) { db.copy_data("COPY notes TO STDOUT") { db.get_copy_data } }
  assert_equal [["5"]], db.exec("SELECT count(*) FROM notes").values
end

check "notifications and notices" do
  db.exec("LISTEN news")
  assert_equal nil, db.wait_for_notify(0.01)
  sender = PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES")) { |other| other.exec("NOTIFY news, 'hello'") && other.backend_pid }
  heard = nil
  db.wait_for_notify(PATIENCE) { |*fields| heard = fields }
  assert_equal ["news", sender, "hello"], heard
  db.set_notice_processor { heard = _1 }
  db.exec("DO $$ BEGIN RAISE NOTICE 'mind'; END $$")
  assert_equal "NOTICE:  mind\n", heard
end

check "a closed connection says so" do
  db.close
  assert db.finished?
  assert_raises(PG::ConnectionBad) { db.exec("SELECT 1") }
end

check "the basic maps change no value, in either format" do
  require "bigdecimal"
  require "ipaddr"
  PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES")) do |own|
    own.type_map_for_queries = PG::BasicTypeMapForQueries.new(own)
    own.type_map_for_results = PG::BasicTypeMapForResults.new(own)
    either = { "int2" => -7, "int8" => 2**62, "float8" => 0.1, "bool" => false, "text" => "żółw", "date" => Date.new(1999, 12, 31),
               "timestamptz" => Time.at(1_600_000_000, 123_456, :usec), "bytea" => PG::BasicTypeMapForQueries::BinaryData.new("\0\xff".b) }
    text_only = { "numeric" => BigDecimal("0.1"), "jsonb" => { "a" => [1] }, "inet[]" => [IPAddr.new("10.0.0.0/8"), nil],
                  "numeric[]" => [[BigDecimal("1.5")]], "text[]" => ["a,b", "NULL", ""] }
    [either.merge(text_only), either].each_with_index do |values, format|
      values.each { |type, value| assert_equal [type, value], [type, own.exec_params("SELECT $1::#{type}", [value], format).getvalue(0, 0)] }
    end
    assert_equal [["0.1", "3/2", "::/0"]], own.exec_params("SELECT $1::numeric::text, $2::text, $3::cidr::text", [0.1, 1.5r, IPAddr.new("::/0")]).values
    assert_raises(RangeError) { PG::BinaryEncoder::Int2.new.encode(70_000) }
  end
end

check "records, and rows of a binary COPY, come back as they went" do
  PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES")) do |own|
    row = ["a \"b\", (c)\\", nil, ""]
    own.exec("CREATE TEMP TABLE cells (a text, b text, c text)")
    own.copy_data("COPY cells FROM STDIN (FORMAT binary)", PG::BinaryEncoder::CopyRow.new) { own.put_copy_data(row) }
    own.exec_params("INSERT INTO cells SELECT ($1::cells).*", [PG::TextEncoder::Record.new.encode(row)])
    assert_equal [row, row], own.exec("SELECT cells FROM cells").column_values(0).map { PG::TextDecoder::Record.new.decode(it) }
    own.copy_data("COPY cells TO STDOUT (FORMAT binary)", PG::BinaryDecoder::CopyRow.new) { assert_equal [row, row, nil], Array.new(3) { own.get_copy_data } }
  end
end

check "tuples, a type map in Ruby, and escaping with no connection at hand" do
  PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES")) do |own|
    doubling = Class.new(PG::TypeMapInRuby) { def typecast_result_value(*) = super * 2 }.new
    tuple = own.exec("SELECT 'a' AS x, NULL AS y").map_types!(doubling).freeze.tuple(0)
    assert_equal [{ "x" => "aa", "y" => nil }, "aa", :none], [Marshal.load(Marshal.dump(tuple)).to_h, tuple[-2], tuple.fetch("z", :none)]
    sql = "SELECT '#{PG::Connection.escape_string("a\\'b")}', length('#{PG::Connection.escape_bytea("\0\\")}'::bytea)"
    assert_equal [["a\\'b", "2"]], own.exec(sql).values
  end
end

check "a large object is written, read and moved through files" do
  require "tempfile"
  bytes = Random.new(1).bytes(300_000)
  PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES")) do |own|
    Tempfile.create do |file|
      own.transaction do
        descriptor = own.lo_open(oid = own.lo_creat, PG::INV_READ | PG::INV_WRITE)
        assert_equal [bytes.size, 2, bytes[2, 3]], [own.lo_write(descriptor, bytes), own.lo_lseek(descriptor, 2, PG::SEEK_SET), own.lo_read(descriptor, 3)]
        own.lo_export(oid, file.path)
        assert bytes == own.lo_read(own.lo_open(own.lo_import(file.path)), 400_000)
        raise PG::RollbackTransaction
      end
    end
  end
end
