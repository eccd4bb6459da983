module JobService
  # A PostgreSQL server if there is a URL, else an SQLite file.
  Location = Data.define(:url, :path)
  Job = Data.define(:id, :task, :args, :timeout, :retries, :state, :attempts, :failures, :cancelling, :result, :error)

  # The queue. Every change is one statement, so a process may die at any point.
  #
  # `due_at` is when a job may next be claimed: for a queued job the end of its backoff, for a running one the end of its
  # lease, and null once it has ended. A claim raises `attempts`, which a runner must match to change the job again.
  class Store
    class Unavailable < StandardError
    end

    STATES = %w[queued running succeeded failed cancelled].freeze

    # The threads of one heap share a store. It connects on first use, and again after an error.
    def initialize(location)
      @kind, @address = location.url.to_s.empty? ? [SQLiteDatabase, location.path] : [PostgresDatabase, location.url]
      @lock = Mutex.new
    end

    def migrate
      with_database { |database| Schema.migrate(database) }
    ensure
      disconnect
    end

    def add(task, args, timeout, retries)
      job(<<~SQL, task, JSON.generate(args), timeout, retries)
        INSERT INTO jobs (id, task, args, timeout, retries, due_at)
        VALUES (#{@kind::NEXT_ID}, $1, $2, $3, $4, #{now}) RETURNING *
      SQL
    end

    def find(id) = job("SELECT * FROM jobs WHERE id = $1", id)

    def counts
      rows = query("SELECT state, count(*) AS count FROM jobs GROUP BY state")
      STATES.to_h { |state| [state, 0] }.merge(rows.to_h { |row| [row["state"], Integer(row["count"])] })
    end

    # A running job is only marked, and its runner ends it. Nil if the job has ended.
    def cancel(id)
      job(<<~SQL, id)
        UPDATE jobs SET cancelling = 1,
          state = CASE state WHEN 'queued' THEN 'cancelled' ELSE state END,
          due_at = CASE state WHEN 'queued' THEN NULL ELSE due_at END
        WHERE id = $1 AND due_at IS NOT NULL RETURNING *
      SQL
    end

    def claim(lease)
      job(<<~SQL, lease)
        UPDATE jobs SET state = 'running', attempts = attempts + 1, due_at = #{now} + $1
        WHERE id = (SELECT id FROM jobs WHERE due_at <= #{now} ORDER BY due_at LIMIT 1 #{@kind::SKIP_LOCKED})
        RETURNING *
      SQL
    end

    # These give the job as it now is, or nil if the claim has passed to another runner.
    def renew(job, lease) = update(job, "due_at = #{now} + $3", lease)
    def succeed(job, json) = update(job, "state = 'succeeded', due_at = NULL, result = $3, error = NULL", json)
    def mark_cancelled(job) = update(job, "state = 'cancelled', due_at = NULL")
    def give_up(job, error) = update(job, "state = 'failed', due_at = NULL, failures = failures + 1, error = $3", error)

    def retry_later(job, error, delay)
      update(job, <<~SQL, error, delay)
        failures = failures + 1, error = $3,
        state = CASE cancelling WHEN 0 THEN 'queued' ELSE 'cancelled' END,
        due_at = CASE cancelling WHEN 0 THEN #{now} + $4 END
      SQL
    end

    private

    def now = @kind::NOW

    def update(claimed, changes, *values)
      sql = "UPDATE jobs SET #{changes} WHERE id = $1 AND attempts = $2 AND state = 'running' RETURNING *"
      job(sql, claimed.id, claimed.attempts, *values)
    end

    def job(...)
      row = query(...).first&.transform_keys(&:to_sym) or return

      numbers = row.slice(:id, :retries, :attempts, :failures).transform_values { |number| Integer(number) }
      documents = row.slice(:args, :result).transform_values { |json| json && JSON.parse(json) }
      Job.new(**row.slice(:task, :state, :error), **numbers, **documents,
              timeout: Float(row[:timeout]), cancelling: Integer(row[:cancelling]) == 1)
    end

    def query(sql, *values) = with_database { |database| database.query(sql, values) }

    def with_database
      @lock.synchronize do
        yield(@database ||= @kind.new(@address))
      rescue SQLite3::Exception, PG::Error => error
        disconnect
        raise Unavailable, error.message
      end
    end

    def disconnect
      database = @database
      @database = nil
      database&.close
    end
  end
end
