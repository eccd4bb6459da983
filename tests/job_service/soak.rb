# Keeps the job service under load, and fails if its memory or descriptors grow.
#
#   rutile tests/job_service/soak.rb [SECONDS]
require_relative "fixtures/service"

SECONDS = Float(ARGV.fetch(0, 600))
SAMPLES = 20
# The collector's nurseries and the database's cache fill early on, and the allocator's use varies by this much.
ALLOWED_GROWTH = 1.15

def usage(pid) = [File.read("/proc/#{pid}/status")[/VmRSS:\s*(\d+)/, 1].to_i / 1024.0, Dir.children("/proc/#{pid}/fd").size]

def one_round(service, random)
  id = case random.rand(20)
       when 0 then service.submit("flaky", 1, retries: 0)
       when 1 then service.submit("wait", 60, timeout: 0.005, retries: 0)
       when 2 then service.submit("wait", 0.01).tap { service.ask("DELETE", "/jobs/#{it}") }
       else service.submit("count_primes", 200)
       end
  service.outcome(id)
end

Service.with_database do |environment|
  service = Service.new(environment)
  ending = Time.monotonic + SECONDS
  clients = Array.new(32) do |seed|
    Thread.new(Random.new(seed)) { |random| one_round(service, random) while Time.monotonic < ending }
  end
  samples = Array.new(SAMPLES) do |index|
    sleep SECONDS / SAMPLES
    usage(service.pid).tap { printf "%6.0f s %7.1f MiB %4d descriptors\n", (index + 1) * SECONDS / SAMPLES, *it }
  end
  clients.each(&:join)
  puts "jobs: #{service.counts}"

  _warming_up, early, _, late = samples.each_slice(SAMPLES / 4).map { |quarter| quarter.transpose.map(&:max) }
  abort "memory grew from #{early[0].round} to #{late[0].round} MiB" if late[0] > early[0] * ALLOWED_GROWTH
  abort "descriptors grew from #{early[1]} to #{late[1]}" if late[1] > early[1] + clients.size
ensure
  service&.stop(:KILL)
end
