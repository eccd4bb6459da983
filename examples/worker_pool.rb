# Finds files with the same contents under the given folders. A pool of workers reads the files, and
# the directory walk is held back whenever it gets ahead of them.
#
#   rutile examples/worker_pool.rb FOLDER...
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

def each_file(folders)
  folders.each do |folder|
    Dir.glob("**/*", base: folder) do |name|
      path = File.join(folder, name)
      yield path if File.file?(path) && !File.symlink?(path)
    end
  end
end

abort "usage: rutile #{$PROGRAM_NAME} FOLDER..." if ARGV.empty?
ARGV.each { |folder| abort "#{$PROGRAM_NAME}: #{folder} is not a folder" unless File.directory?(folder) }

outcomes = Rutile.map(enum_for(:each_file, ARGV)) do |path|
  [path, fingerprint(path)]
rescue SystemCallError => error
  [path, error]
end

by_fingerprint = Hash.new { |table, key| table[key] = [] }
outcomes.each { |path, outcome| outcome.is_a?(Exception) ? warn(outcome.message) : by_fingerprint[outcome] << path }

candidates = by_fingerprint.values.reject(&:one?)
groups = candidates.flat_map { |paths| paths.group_by { |path| File.binread(path) }.values.reject(&:one?) }
groups.map(&:sort).sort.each { |paths| puts paths.join(" = ") }
puts "#{groups.size} group(s) of identical files"
