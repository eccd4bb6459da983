require_relative "../support"
require "pg"

db = PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES"))
failure = ->(sql) { db.exec(sql) rescue $! }

check "an error points into its statement, as far as the verbosity allows" do
  assert_equal %(ERROR:  column "nope" does not exist\nLINE 2:  nope\n         ^\n), failure.call("SELECT\n\tnope").message
  long = failure.call("SELECT #{"1, " * 40}nope#{", 2" * 40}").message.lines
  assert_equal ["LINE 1: ...#{"1, ".*(40)[-50..]}nope, 2, 2...\n", "#{" " * 61}^\n"], long.drop(1)
  assert_equal PG::PQERRORS_DEFAULT, db.set_error_verbosity(PG::PQERRORS_TERSE)
  error = failure.call("SELECT nope")
  assert_equal %(ERROR:  column "nope" does not exist at character 8\n), error.message
  assert_equal "ERROR:  42703\n", error.result.verbose_error_message(PG::PQERRORS_SQLSTATE, PG::PQSHOW_CONTEXT_NEVER)
  assert error.result.verbose_error_message(PG::PQERRORS_VERBOSE, PG::PQSHOW_CONTEXT_NEVER).match?(/\AERROR:  42703: .*^LOCATION:  /m)
end

check "results come in the client's encoding, whose second bytes hide no backslash from the server" do
  db.set_client_encoding("SJIS")
  word = "表'".encode("Windows-31J")
  assert_equal [[word, word, "2"]], db.exec_params("SELECT '#{db.escape(word)}', $1::text, length($1)", [word.b]).values
  assert_raises(PG::UntranslatableCharacter) { db.exec("SELECT 'é'").values }
  db.internal_encoding = Encoding::EUC_JP
  assert_equal "\x8F\xAB\xD3".b, db.exec("SELECT 'ö'").getvalue(0, 0).b
  assert_raises(PG::Error, /invalid value/) { db.set_client_encoding("none") }
ensure
  db.set_client_encoding("UTF8")
end

check "the quick decoders give what the plain ones do" do
  result = db.exec(<<~SQL)
    SELECT (-2^63)::int8, 'NaN'::float8::text, '-Infinity'::float8, 1e-320::float8, false, NULL::int, '1969-12-31 23:59:59.25'::timestamp,
           '1500-02-03 04:05:06'::timestamp, '2020-02-29 12:00:00+02'::timestamptz
  SQL
  assert_equal [-2**63, "NaN", -Float::INFINITY, 1e-320, false, nil, Time.local(1969, 12, 31, 23, 59, 59.25), Time.local(1500, 2, 3, 4, 5, 6), Time.utc(2020, 2, 29, 10)],
               result.map_types!(PG::BasicTypeMapForResults.new(db)).tuple_values(0)
  result.values[0][1] << "changed"
  assert_equal "NaN", result.getvalue(0, 1)
end

check "a change to a type map reaches the next result with the same columns" do
  db.type_map_for_results = map = PG::TypeMapByOid.new
  seven = -> { db.exec("SELECT 7").getvalue(0, 0) }
  assert_equal "7", seven.call
  map.add_coder(PG::TextDecoder::Integer.new(oid: 23))
  assert_equal 7, seven.call
  map.rm_coder(0, 23)
  map.default_type_map = PG::TypeMapByColumn.new([PG::TextDecoder::Float.new])
  assert_equal 7.0, seven.call
end
