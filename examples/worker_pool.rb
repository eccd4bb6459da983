# Finds files with the same contents under the given folders. A pool of workers reads the files, and
# a short channel holds the directory walk back whenever it gets ahead of them.
#
#   rutile examples/worker_pool.rb FOLDER...
require "etc"

BLOCK_BYTES = 1024 * 1024

# Files that differ nearly always differ in this. Those that do not are compared in full afterwards.
def fingerprint(path)
  File.open(path, "rb") do |file|
    digest = 0
    while (block = file.read(BLOCK_BYTES))
      digest = [digest, block].hash
    end
    [file.size, digest]
  end
end

def work(jobs, results)
  jobs.each do |path|
    results << [path, fingerprint(path)]
  rescue SystemCallError => error
    results << [path, error]
  end
end

def walk(folders, jobs)
  folders.each do |folder|
    Dir.glob("**/*", base: folder) do |name|
      path = File.join(folder, name)
      jobs << path if File.file?(path) && !File.symlink?(path)
    end
  end
ensure
  jobs.close
end

abort "usage: rutile #{$PROGRAM_NAME} FOLDER..." if ARGV.empty?
ARGV.each { |folder| abort "#{$PROGRAM_NAME}: #{folder} is not a folder" unless File.directory?(folder) }

jobs, results = Channel.new(16), Channel.new(16)
workers = Array.new([Etc.nprocessors, Thread::Isolated.limit].min) { Thread.new(method(:work), jobs, results) }
walker = Thread.new do
  walk(ARGV, jobs)
  workers.each(&:join)
ensure
  results.close
end

by_fingerprint = Hash.new { |table, key| table[key] = [] }
results.each { |path, outcome| outcome.is_a?(Exception) ? warn(outcome.message) : by_fingerprint[outcome] << path }
walker.join

candidates = by_fingerprint.values.reject(&:one?)
groups = candidates.flat_map { |paths| paths.group_by { |path| File.binread(path) }.values.reject(&:one?) }
groups.map(&:sort).sort.each { |paths| puts paths.join(" = ") }
puts "#{groups.size} group(s) of identical files"
