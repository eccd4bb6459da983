# Loads the web server while a worker is killed every few seconds, and restarts it three times. It fails if a request fails
# that was in no killed worker, if a response is another's, or if memory or descriptors grow. In a run of a few
# minutes, warming up can pass for growth.
#
#   rutile tests/stress/server_soak.rb [SECONDS [RAILS_FOLDER]]     The folder is one that `bench/http --keep` made.
require "rbconfig"
require "tmpdir"
require_relative "../ruby/http/fixtures/client"

def serve(journal_path, rails_folder = nil)
  require "#{rails_folder}/config/environment" if rails_folder
  require "rutile/http/handler"
  journal = File.open(journal_path, "a").tap { it.sync = true }
  page = rails_folder ? Rails.application : ->(_) { [200, {}, [Array.new(500) { "row #{it}" }.join]] }
  app = lambda do |env|
    journal.write("#{env["HTTP_X_TAG"]} #{Process.pid}\n")
    case env["PATH_INFO"]
    when "/kill" then Process.kill(:KILL, Process.pid) && sleep
    when "/crash" then Thread.main.raise("crash") || sleep
    end
    sleep rand / 50
    status, headers, body = page.call(env)
    [status, headers.merge("x-tag" => env["HTTP_X_TAG"], "x-body" => env["rack.input"].read), body]
  end
  Object.new.extend(Rutile::HTTP::Handler).run(app, Port: 0, workers: 2, environment: "production")
end

serve(*ARGV.drop(1)).then { exit } if ARGV.first == "serve"

SECONDS = Float(ARGV.fetch(0, 1800))
CLIENTS = 8
RUNS = 4
KILL_INTERVAL = 3
ALLOWED_GROWTH = 1.1

# Gives false if the request got a 5xx or a closed connection.
def answered?(client, path, tag)
  response = client.ask("GET #{path} HTTP/1.1\r\nHost: localhost\r\nX-Tag: #{tag}\r\nContent-Length: #{tag.size}\r\n\r\n#{tag}")
  return false if response.status >= 500

  echo = response.fields.values_at("x-tag", "x-body")
  response.status == 200 && echo == [tag, tag] or abort "#{tag} got #{response.status} with #{echo}"
rescue EOFError, Errno::ECONNRESET, Errno::EPIPE
  false
end

# Every other client keeps its connection. Gives its count of requests, and the tags of those that failed.
def ask_until(deadline, port, number)
  client, count, failed = nil, 0, []
  while Time.monotonic < deadline
    client ||= Client.new("127.0.0.1", port)
    is_answered = answered?(client, "/products", tag = "#{number}-#{count += 1}")
    failed << tag unless is_answered
    client = client.close if number.odd? || !is_answered
    sleep Float(ENV.fetch("PAUSE", 0))
  end
  [count, failed]
end

def usage(pid) = [File.read("/proc/#{pid}/smaps_rollup")[/^Pss: +(\d+)/, 1].to_i / 1024, Dir.children("/proc/#{pid}/fd").size]

# Kills workers, and gives the median memory and descriptors of the middle third of the time and of the last.
def kill_until(deadline, port, pid, kills)
  samples = []
  while Time.monotonic < deadline
    sleep KILL_INTERVAL
    samples << usage(pid)
    Client.open("127.0.0.1", port) { answered?(it, kills.size.odd? ? "/kill" : "/crash", (kills << "kill-#{kills.size}").last) }
  end
  third = [samples.size / 3, 1].max
  [samples.last(third * 2).first(third), samples.last(third)].map { |part| part.transpose.map { it.sort[it.size / 2] } }
end

# Of one worker's requests, those that can have been in progress when it was killed.
def around_kills(tags)
  tags.each_index.select { tags[it].start_with?("kill") }.flat_map { tags[[it - CLIENTS, 0].max..it + CLIENTS] }
end

$stdout.sync = true
Dir.mktmpdir do |folder|
  journal, log = %w[journal log].map { "#{folder}/#{it}" }
  pid = spawn({ "RAILS_ENV" => "production" }, RbConfig.ruby, __FILE__, "serve", journal, *ARGV[1], out: File::NULL, err: log)
  ports = -> { Process.wait(pid, Process::WNOHANG) ? abort(File.read(log)) : File.read(log).scan(/listening on .*:(\d+)$/).flatten }
  sleep 0.1 while ports.call.empty?
  port, started, kills = Integer(ports.call.first), Time.monotonic, []
  clients = Array.new(CLIENTS) { |number| Thread.new { ask_until(started + SECONDS, port, number) } }
  is_flat = (1..RUNS).map do |run|
    Process.kill(:USR2, pid) if run > 1
    sleep 0.1 while ports.call.size < run
    middle, last = kill_until(started + (SECONDS * run / RUNS), port, pid, kills)
    puts "run #{run}: #{middle[0]} then #{last[0]} MiB, #{middle[1]} then #{last[1]} descriptors"
    last[0] <= middle[0] * ALLOWED_GROWTH && last[1] <= middle[1] + CLIENTS
  end.all?

  counts, failed = clients.map(&:value).transpose
  tags_by_worker = File.foreach(journal).map(&:split).group_by(&:last).values.map { it.map(&:first) }
  # One that a worker had only just taken is not in the journal yet.
  noted = failed.flatten & tags_by_worker.flatten
  unnoted = failed.flatten - noted
  strays = noted - tags_by_worker.flat_map { around_kills(it) }
  puts "#{counts.sum} requests in #{(Time.monotonic - started).round} s, #{kills.size} workers killed, #{RUNS - 1} restarts"
  puts "failed: #{noted.size - strays.size} beside a kill, #{strays.size} elsewhere, #{unnoted.size} before the app"
  abort "FAILED" unless is_flat && strays.empty? && unnoted.size <= kills.size / 20
ensure
  Process.kill(:KILL, pid) if pid
end
