# The service while its database stalls, or refuses it.
require_relative "../ruby/check"
require_relative "fixtures/service"
require "sqlite3"

def while_writes_stall(environment)
  if environment["DATABASE_URL"]
    PG.connect(environment["DATABASE_URL"]) { |db| db.transaction { db.exec("LOCK jobs IN EXCLUSIVE MODE") && yield } }
  else
    SQLite3::Database.open(environment["JOBS_FILE"]) { |db| db.busy_timeout(60_000).transaction(:immediate) { yield } }
  end
end

def while_refused(url)
  PG.connect(ENV.fetch("RUTILE_TEST_POSTGRES")) do |admin|
    name = url[/\w+\z/]
    admin.exec("ALTER DATABASE #{name} ALLOW_CONNECTIONS false")
    admin.exec_params("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = $1", [name])
    yield
    admin.exec("ALTER DATABASE #{name} ALLOW_CONNECTIONS true")
  end
end

Service.with_database do |environment|
  service = Service.new(environment.merge("LEASE_MS" => "1000"))
  folder = environment["WITNESS_FOLDER"]
  is_running = ->(name) { Dir["/proc/#{service.pid}/fd/*"].any? { File.identical?(it, "#{folder}/#{name}.runs") } }

  check "a runner that cannot renew its lease stops the task, which then runs again" do
    id = service.submit("witness", "stalled", 3600, timeout: 3600, retries: 0)
    service.eventually { is_running.call("stalled") }
    while_writes_stall(environment) { service.eventually { !is_running.call("stalled") } }
    service.eventually { is_running.call("stalled") }
    assert service.job(id)["attempts"] > 1
    service.ask("DELETE", "/jobs/#{id}")
    assert_equal "cancelled", service.outcome(id).first
    assert !File.exist?("#{folder}/overlaps")
  end

  environment["DATABASE_URL"] and check "requests get 503 while the database is down, and work again after" do
    while_refused(environment["DATABASE_URL"]) { assert_equal 503, service.ask("POST", "/jobs", '{"task":"wait"}').first }
    # Each worker finds out at its next query that its connection has gone.
    id = service.eventually { service.ask("POST", "/jobs", '{"task":"wait","args":[0]}').last["id"] }
    assert_equal "succeeded", service.outcome(id).first
  end
ensure
  service&.stop(:KILL)
end
