# The csv library: reading a table with quotes, accents and blanks, as rows and then by header with converted numbers.
require "csv"

ROWS = 20_000
CITIES = ["Lisboa", "São Paulo", "Zürich", "Washington, D.C.", "Oslo", "Québec"].freeze
NOTES = [nil, "paid", "said \"later\"", "two\nlines", "gift"].freeze

text = CSV.generate do |table|
  table << %w[id customer city quantity price note]
  ROWS.times { |id| table << [id, "customer #{id * 31 % 997}", CITIES[id % 6], id % 17, id * 7 % 10_000 / 4.0, NOTES[id % 5]] }
end

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
letters = 3.times.sum { CSV.parse(text).sum { |row| row.sum { |field| field.to_s.size } } }
totals = Hash.new(0)
CSV.parse(text, headers: true, converters: :numeric) { |row| totals[row["city"]] += row["quantity"] * row["price"] }
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts letters + totals.sum { |city, total| city.size * total }.round
$stderr.puts format("seconds %.6f", elapsed)
