module JobService
  # Runs one job at a time, in an isolated thread that a supervisor restarts.
  #
  # A runner holds a job by a lease, and renews that while the task runs. If it cannot, it kills the task before the lease
  # ends, so that no other runner starts the job while it still runs here.
  class Runner
    POLL_INTERVAL = 0.1
    RENEWAL_INTERVAL = 0.25
    # The share of a lease that is used. The rest allows for the time that stopping a task takes.
    SAFE_SHARE = 0.75
    FIRST_BACKOFF = 0.25
    LONGEST_BACKOFF = 300
    # A job that has outlived so many runners is probably what kills them.
    MAX_LOST_ATTEMPTS = 20

    def self.run(location, lease, token)
      new(Store.new(location), lease).run(token)
    rescue Cancellation::Cancelled
      nil
    end

    def initialize(store, lease)
      @store = store
      @lease = lease
    end

    def run(token)
      until token.cancelled?
        job = leasing { @store.claim(@lease) }
        job ? attempt(job) : token.sleep(POLL_INTERVAL)
      end
    end

    private

    # The database starts the lease after this clock has, so it ends there later than here.
    def leasing
      asked_at = Time.monotonic
      yield.tap { @safe_until = asked_at + (@lease * SAFE_SHARE) }
    end

    def attempt(job)
      return @store.mark_cancelled(job) if job.cancelling
      return @store.give_up(job, "its runners kept dying") if job.attempts - job.failures > MAX_LOST_ATTEMPTS

      case run_task(job)
      in [:succeeded, json] then @store.succeed(job, json)
      in [:failed, error] then record_failure(job, error)
      in :cancelled then @store.mark_cancelled(job)
      in :lost then nil
      end
    end

    def run_task(job)
      return :lost if Time.monotonic >= @safe_until

      task = Thread.new { outcome_of(job) }
      watch(job, task, Time.monotonic + job.timeout)
    ensure
      # A task whose `ensure` outlasts the lease ends with this heap.
      raise "a task would not stop" if task && !task.kill.join([@safe_until - Time.monotonic, POLL_INTERVAL].max)
    end

    def watch(job, task, deadline)
      until task.join([RENEWAL_INTERVAL, @lease / 8, deadline - Time.monotonic].min.clamp(0..))
        return [:failed, "deadline exceeded"] if Time.monotonic >= deadline

        renewed = Cancellation::Source.new(nil, (@safe_until - Time.monotonic).clamp(0..)).token.guard do
          leasing { @store.renew(job, @lease) }
        end
        return :lost unless renewed
        return :cancelled if renewed.cancelling
      end
      task.value || [:failed, "the task ended its thread"]
    rescue Cancellation::DeadlineExceeded
      raise Store::Unavailable, "a lease could not be renewed in time"
    end

    def outcome_of(job)
      [:succeeded, JSON.generate(Tasks.public_send(job.task, job.attempts, *job.args), max_nesting: API::MAX_NESTING)]
    rescue Exception => error # rubocop:disable Lint/RescueException -- also `exit` and a full stack fail only the job
      [:failed, "#{error.class}: #{error.message.encode("UTF-8", invalid: :replace, undef: :replace).delete("\0")}"]
    end

    def record_failure(job, error)
      return @store.give_up(job, error) if job.failures >= job.retries

      @store.retry_later(job, error, [FIRST_BACKOFF * (2**job.failures), LONGEST_BACKOFF].min)
    end
  end
end
