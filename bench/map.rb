# Rutile.map against plain `map`, and against the parallel gem's processes on CRuby with YJIT. Each run is a new process,
# and its time includes starting the workers and warming up. It needs gettalong/kramdown and grosser/parallel in SOURCES.
#
#   target/release/rutile bench/map.rb CRUBY SOURCES [RUNS]
require "open3"
require "rbconfig"

MAPS = {
  "map" => ->(items, work) { items.map(&work) },
  "Rutile.map" => ->(items, work) { Rutile.map(items, &work) },
  "Parallel.map" => ->(items, work) { Parallel.map(items, &work) },
  # A message for each item is too slow for small ones, so a careful user of the gem makes batches.
  "Parallel.map in slices" => ->(items, work) { Parallel.flat_map(items.each_slice(items.size / 16).to_a) { it.map(&work) } }
}.freeze

def markdown_pages(sources)
  require "kramdown"
  pages = Dir["#{sources}/kramdown/doc/**/*.page"].map { |path| File.read(path, encoding: "UTF-8") }
  [pages * 40, proc { |page| Kramdown::Document.new(page).to_html.bytesize }]
end

# About 2 µs each, once compiled.
def small_items(_sources)
  [1..1_000_000, proc { |seed| 210.times.inject(seed) { |state, _| ((state * 48_271) + 11) % 2_147_483_647 } }]
end

def run_once(workload, map, sources)
  require "parallel" if map.start_with?("Parallel")
  items, work = send(workload, sources)
  started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  checksum = MAPS.fetch(map).call(items, work).sum
  puts Process.clock_gettime(Process::CLOCK_MONOTONIC) - started, checksum
end

def measure(command, workload, map, sources)
  output, status = Open3.capture2(*command, "-I#{sources}/kramdown/lib", "-I#{sources}/parallel/lib", __FILE__, "--once", workload, map, sources)
  status.success? ? output.split.then { |seconds, checksum| [Float(seconds), checksum] } : abort("#{workload} failed with #{map}")
end

def compare(cruby, sources, runs)
  { "markdown_pages" => "Parallel.map", "small_items" => "Parallel.map in slices" }.each do |workload, gem_map|
    contenders = { "Rutile.map" => [RbConfig.ruby], "map" => [RbConfig.ruby], gem_map => [cruby, "--yjit"] }
    rounds = Array.new(runs) { contenders.map { |map, command| measure(command, workload, map, sources) } }
    abort "the results of #{workload} differ" unless rounds.flatten(1).map(&:last).uniq.one?
    parallel, plain, peer = rounds.transpose.map { |samples| samples.map(&:first).sort[runs / 2] }
    puts format("%s: Rutile.map %.3f s; map %.3f s (%.2f times); %s with YJIT %.3f s (%.2f times)",
                workload, parallel, plain, plain / parallel, gem_map, peer, peer / parallel)
  end
end

if ARGV.first == "--once"
  run_once(*ARGV.drop(1))
else
  abort "usage: rutile #{$PROGRAM_NAME} CRUBY SOURCES [RUNS]" if ARGV.size < 2
  compare(ARGV[0], File.expand_path(ARGV[1]), Integer(ARGV.fetch(2, 3)))
end
