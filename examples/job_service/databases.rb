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
    # SQLite would give a new row the highest id in the table plus one. AUTOINCREMENT would mean copying the table,
    # and losing the columns and indexes that its owner has added.
    KEEP_IDS_UNIQUE = <<~SQL.freeze
      CREATE TABLE jobs_last_id AS SELECT coalesce(max(id), 0) AS id FROM jobs;
      CREATE TRIGGER jobs_note_id AFTER INSERT ON jobs BEGIN UPDATE jobs_last_id SET id = max(id, new.id); END;
    SQL
    NEXT_ID = "(SELECT id + 1 FROM jobs_last_id)".freeze

    def initialize(path)
      @connection = SQLite3::Database.new(path, results_as_hash: true)
      @connection.busy_timeout = 10_000
      @connection.synchronous = :full
    end

    def exclusively(&)
      @connection.journal_mode = :wal
      @connection.transaction(:immediate, &)
    end

    def run(script) = @connection.execute_batch(script)
    def query(sql, values) = @connection.execute(sql.tr("$", "?"), values)
    def close = @connection.close
  end

  class PostgresDatabase
    ID = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY".freeze
    NOW = "extract(epoch FROM now())::float8".freeze
    SKIP_LOCKED = "FOR UPDATE SKIP LOCKED".freeze
    # A sequence never goes back.
    KEEP_IDS_UNIQUE = "".freeze
    NEXT_ID = "DEFAULT".freeze

    def initialize(url)
      @connection = PG.connect(url, connect_timeout: 10)
      @connection.exec("SET client_min_messages = warning")
    end

    def exclusively
      @connection.transaction do
        # At a stricter level, what the last holder of the lock has committed could not be seen.
        run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('jobs'))")
        yield
      end
    end

    def run(script) = @connection.exec(script)
    def query(sql, values) = @connection.exec_params(sql, values).to_a
    def close = @connection.close
  end
end
