# A durable job queue with an HTTP API. docs/job-service.md describes it.
#
#   rutile examples/job_service/main.rb
#   curl --json '{"task": "count_primes", "args": [1000000]}' http://127.0.0.1:9292/jobs
#   curl http://127.0.0.1:9292/jobs/1
require "etc"
require "json"
require "rutile/http"
require_relative "api"
require_relative "databases"
require_relative "runner"
require_relative "schema"
require_relative "store"
require_relative "tasks"

module JobService
  # How long running jobs get to finish when the service stops. The others run again when their leases end.
  SHUTDOWN_MS = 10_000

  def self.run
    location = Location.new(url: ENV["DATABASE_URL"], path: ENV.fetch("JOBS_FILE", "jobs.db"))
    port = setting("PORT", 9292, 0..65_535)
    workers = setting("WORKERS", Etc.nprocessors, 1..Thread::Isolated.limit / 2)
    lease = setting("LEASE_MS", 10_000, 100..3_600_000) / 1000.0
    Store.new(location).migrate

    stopping = Cancellation::Source.new
    runners = Supervisor.new(max_children: workers)
    runners.restart_policy(backoff_ms: 50, max_backoff_ms: 5000)
    workers.times { runners.add_child(Runner.method(:run), location, lease, stopping.token) }
    Rutile::HTTP.serve(location, port:, workers:, max_body_size: 1 << 20) { |copy| API.new(Store.new(copy)) }
  rescue Store::Unavailable, Schema::TooNew, SystemCallError => error
    abort "job service: #{error.message}"
  rescue Interrupt
    # Ctrl-C stops it as SIGTERM does.
  ensure
    stopping&.cancel
    runners&.stop(SHUTDOWN_MS)
  end

  def self.setting(name, default, range)
    number = Integer(ENV.fetch(name, default).to_s, 10, exception: false)
    range.cover?(number) ? number : abort("job service: #{name} must be an integer in #{range}")
  end
end

JobService.run
