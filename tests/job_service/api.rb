require_relative "../ruby/check"
require_relative "fixtures/service"

Service.with_database do |environment|
  service = Service.new(environment.merge("LEASE_MS" => "1000"))
  witnessed = ->(name) { File.read("#{environment["WITNESS_FOLDER"]}/#{name}") }

  check "a job runs, and its text stays text" do
    assert_equal ["succeeded", 1, 25, nil], service.outcome(service.submit("count_primes", 100))
    id = service.submit("count_primes", "é'); DROP TABLE jobs; --$1", retries: 0)
    assert service.outcome(id).last.include?("é'); DROP TABLE jobs; --$1")
  end

  check "a job is retried until it works, or has no retries left" do
    ids = [2, 3].map { service.submit("flaky", it, retries: 2) }
    assert_equal ["succeeded", 3, "attempt 3 worked", nil], service.outcome(ids[0])
    assert_equal ["failed", 3, nil, "IOError: attempt 3 failed"], service.outcome(ids[1])
  end

  check "a deadline ends a task that waits and one that computes" do
    ids = [service.submit("wait", 3600, timeout: 0.1, retries: 1), service.submit("count_primes", 10**15, timeout: 0.1, retries: 1)]
    ids.each { assert_equal ["failed", 2, nil, "deadline exceeded"], service.outcome(it) }
  end

  check "queued and running jobs can be cancelled, and others cannot" do
    running = [service.submit("wait", 3600), service.submit("count_primes", 10**15)].each { service.await(it, "running") }
    queued = service.submit("wait", 0)
    assert_equal [200, 202, 202], [queued, *running].map { service.ask("DELETE", "/jobs/#{it}").first }
    assert_equal [["cancelled", 0], "cancelled", "cancelled"], [service.outcome(queued).first(2), *running.map { service.outcome(it).first }]
    assert_equal [200, 409, 404], [queued, 1, 9999].map { service.ask("DELETE", "/jobs/#{it}").first }
  end

  check "a job that outlasts its lease is not started beside itself" do
    assert_equal "succeeded", service.outcome(service.submit("witness", "long", 1.5)).first
    assert_equal "done\n", witnessed.call("long.runs")
    assert_raises(Errno::ENOENT) { witnessed.call("overlaps") }
  end

  check "bad requests are refused with a reason" do
    before = service.counts
    { "{" => 400, "\"\xff\"" => 400, '{"task":"wait","args":[1e999]}' => 400, "[]" => 422, '{"task":"instance_eval"}' => 422,
      '{"task":"wait","args":1}' => 422, '{"task":"wait","timeout":"1"}' => 422, '{"task":"wait","retries":1.5}' => 422,
      '{"task":"wait","retrys":1}' => 422 }.each do |body, expected|
      status, document = service.ask("POST", "/jobs", body)
      assert_equal [body, expected, ["error"]], [body, status, document.keys]
    end
    assert_equal 415, service.ask("POST", "/jobs", '{"task":"wait"}', type: "text/plain").first
    assert_equal [404, 405], [service.ask("GET", "/jobs/#{10**30}").first, service.ask("PUT", "/jobs").first]
    assert_equal before, service.counts
  end

  check "SIGTERM lets a running job finish" do
    id = service.submit("witness", "last", 0.3)
    service.await(id, "running", "succeeded")
    assert service.stop(:TERM).success?
    assert_equal "done\n", witnessed.call("last.runs")
  end
ensure
  service&.stop(:KILL)
end
