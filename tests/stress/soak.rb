# Keeps the web server busy with names and classes that it has never seen, and fails if its memory grows.
#
#   rutile tests/stress/soak.rb [SECONDS]
require "json"
require "net/http"
require "rutile/http"

SECONDS = Float(ARGV.fetch(0, 600))
SAMPLES = 20
ALLOWED_GROWTH = 1.05

module Models
end

def answer(fields)
  key, number = fields.first
  model = Class.new do
    include(Module.new { attr_accessor key })
    class_eval("def double_#{key} = #{key} * 2", __FILE__, __LINE__)
  end
  Models.const_set(key.capitalize, model)
  record = model.new.tap { it.public_send(:"#{key}=", number) }
  eval("local_#{key} = record.double_#{key}; local_#{key} + #{fields.size}", binding, __FILE__, __LINE__)
ensure
  Models.send(:remove_const, key.capitalize)
end

def serve(ready)
  Rutile::HTTP.serve(port: 0, workers: 2, ready: ->(port) { ready.puts(port) }) do
    ->(env) { [200, {}, [answer(JSON.parse(env["rack.input"].read, symbolize_names: true)).to_s]] }
  end
end

def ask(http, client, number)
  body = JSON.generate(Array.new(20) { ["key_#{client}_#{number}_#{it}", number] }.to_h)
  reply = http.post("/", body, "content-type" => "application/json")
  abort "request #{number} got #{reply.code} #{reply.body}" unless reply.body == (number * 2 + 20).to_s
end

def resident_mib(pid) = File.read("/proc/#{pid}/status")[/VmRSS:\s*(\d+)/, 1].to_i / 1024.0

reader, writer = IO.pipe
server = fork { serve(writer) }
begin
  port = Integer(reader.gets)
  is_running = true
  clients = Array.new(4) do |client|
    Thread.new do
      Net::HTTP.start("127.0.0.1", port) { |http| (1..).find { ask(http, client, it) || !is_running } }
    end
  end
  # Memory rises and falls between major collections, so a sample is the peak of its period.
  peaks = Array.new(SAMPLES) do |index|
    readings = Array.new(100) { sleep(SECONDS / SAMPLES / 100) && resident_mib(server) }
    readings.max.tap { printf "%6.0f s %7.1f MiB\n", (index + 1) * SECONDS / SAMPLES, it }
  end
  is_running = false
  puts "#{clients.sum(&:value)} requests"
  early = peaks[SAMPLES / 5 - 1]
  abort "memory grew from #{early.round(1)} to #{peaks.last.round(1)} MiB" if peaks.last > early * ALLOWED_GROWTH
ensure
  Process.kill(:KILL, server)
  Process.wait(server)
end
