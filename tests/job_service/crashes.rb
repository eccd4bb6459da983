# Kills the service at random while jobs are submitted and run: two processes on PostgreSQL, or one on SQLite.
#
#   rutile tests/job_service/crashes.rb [KILLS] [SEED]
require_relative "../ruby/check"
require_relative "fixtures/service"

JOBS = 1000
KILLS = Integer(ARGV.fetch(0, 12))
SEED = Integer(ARGV.fetch(1, 1))

# A request that a kill cuts off was not accepted, and is sent again under a new name.
def submit(services, number)
  (0..).each do |try|
    return [services[(number + try) % services.size].submit("witness", "#{number}-#{try}", 0.002), "#{number}-#{try}"]
  rescue IOError, SystemCallError
    sleep 0.02
  end
end

Service.with_database do |environment|
  services = []
  (environment["DATABASE_URL"] ? 2 : 1).times { services << Service.new(environment.merge("LEASE_MS" => "1000")) }
  accepted = []
  clients = Array.new(4) { |first| Thread.new { first.step(JOBS - 1, 4) { accepted << submit(services, it) } } }

  random = Random.new(SEED)
  Array.new(KILLS) { random.rand(JOBS) }.sort.each do |count|
    services.first.eventually { accepted.size > count }
    victim = services.sample(random:)
    victim.stop(:KILL)
    victim.start
  end
  clients.each(&:join)
  services.first.await_all

  check "every accepted job has run" do
    assert_equal JOBS, accepted.to_h.size
    accepted.each do |id, name|
      assert_equal ["succeeded", name], services.last.job(id).values_at("state", "result")
      assert File.size?("#{environment["WITNESS_FOLDER"]}/#{name}.runs")
    end
  end

  repeated = accepted.count { |id, _| services.last.job(id)["attempts"] > 1 }
  puts "#{accepted.size} jobs accepted, #{KILLS} kills, #{repeated} jobs started again"

  check "no job ran in two workers at once" do
    assert_raises(Errno::ENOENT) { File.read("#{environment["WITNESS_FOLDER"]}/overlaps") }
  end

  check "a job that is killed on the way runs again, without using up a retry" do
    id = services.first.submit("witness", "cut", 1, retries: 0)
    services.first.await(id, "running")
    services.each { it.stop(:KILL) }.first.start
    assert_equal "succeeded", services.first.outcome(id).first
  end
ensure
  services.each { it.stop(:KILL) }
end
