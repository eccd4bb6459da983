# The json library: generating and parsing one large document, and many small messages.
require "json"

ROUNDS = 40
MESSAGES = 60_000

document = Array.new(2_000) do |id|
  { "id" => id, "name" => "Zoë \"#{id}\"", "email" => "user#{id}@example.com", "active" => id.odd?, "score" => id * 0.37,
    "manager" => nil, "roles" => %w[reader writer admin].first(id % 4),
    "address" => { "street" => "#{id} Long Road\nFlat #{id % 9}", "zip" => 10_000 + id, "position" => [id / 8.0, -id / 16.0] } }
end

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
checksum = ROUNDS.times.sum do |round|
  text = round % 4 == 0 ? JSON.pretty_generate(document) : JSON.generate(document)
  JSON.parse(text).sum { |user| user["address"]["zip"] + user["name"].size + user["score"].floor }
end
checksum += MESSAGES.times.sum do |id|
  JSON.parse({ event: "click", id:, at: [id % 800, id % 600] }.to_json, symbolize_names: true)[:at].sum
end
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts checksum
$stderr.puts format("seconds %.6f", elapsed)
