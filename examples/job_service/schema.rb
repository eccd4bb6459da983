module JobService
  # Brings a database to the version that this service works with.
  module Schema
    class TooNew < StandardError
    end

    # A database has had as many of these as its version says. One that has been released must never change.
    # The first finds its table in place in a database from before there were versions.
    def self.migrations(kind)
      [<<~SQL, kind::KEEP_IDS_UNIQUE]
        CREATE TABLE IF NOT EXISTS jobs (
          id #{kind::ID}, task TEXT NOT NULL, args TEXT NOT NULL, timeout DOUBLE PRECISION NOT NULL,
          retries INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'queued', due_at DOUBLE PRECISION,
          attempts INTEGER NOT NULL DEFAULT 0, failures INTEGER NOT NULL DEFAULT 0,
          cancelling INTEGER NOT NULL DEFAULT 0, result TEXT, error TEXT
        );
        CREATE INDEX IF NOT EXISTS jobs_due ON jobs (due_at) WHERE due_at IS NOT NULL;
      SQL
    end

    # It is one transaction, so a process may die at any point, and several may start at once.
    def self.migrate(database)
      steps = migrations(database.class)
      database.exclusively do
        database.run("CREATE TABLE IF NOT EXISTS jobs_versions (version INTEGER PRIMARY KEY)")
        version = Integer(database.query("SELECT max(version) AS latest FROM jobs_versions", []).first["latest"] || 0)
        if version > steps.size
          raise TooNew, "the database is of version #{version}, and this service knows only those up to #{steps.size}: run a newer one"
        end

        steps.each.with_index(1).drop(version).each do |sql, number|
          database.run("#{sql} INSERT INTO jobs_versions VALUES (#{number})")
        end
      end
    end
  end
end
