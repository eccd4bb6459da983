require "pg"
require "sqlite3"

module JobService
  # Each database runs SQL with parameters `$1`, `$2` and so on, and gives rows as Hashes. `NOW` is its own clock, in
  # seconds, so that machines need not agree on the time.
  class SQLiteDatabase
    ID = "INTEGER PRIMARY KEY".freeze
    NOW = "unixepoch('subsec')".freeze
    # One statement writes at a time, so there are no locked rows.
    SKIP_LOCKED = "".freeze

    def initialize(path)
      @connection = SQLite3::Database.new(path, results_as_hash: true)
      @connection.busy_timeout = 10_000
      @connection.synchronous = :full
    end

    def create(schema) = @connection.execute_batch("PRAGMA journal_mode = WAL; #{schema}")
    def query(sql, values) = @connection.execute(sql.tr("$", "?"), values)
    def close = @connection.close
  end

  class PostgresDatabase
    ID = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY".freeze
    NOW = "extract(epoch FROM now())::float8".freeze
    SKIP_LOCKED = "FOR UPDATE SKIP LOCKED".freeze

    def initialize(url)
      @connection = PG.connect(url, connect_timeout: 10)
      @connection.exec("SET client_min_messages = warning")
    end

    # Two processes that both find a table missing would both try to create it.
    def create(schema) = @connection.exec("SELECT pg_advisory_xact_lock(hashtext('jobs')); #{schema}")
    def query(sql, values) = @connection.exec_params(sql, values).to_a
    def close = @connection.close
  end
end
