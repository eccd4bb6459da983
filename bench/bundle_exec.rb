# Times `bundle exec` on a lock of 100 gems, each of which is required. It takes the `bin` folders of installations.
#
#   rutile bench/bundle_exec.rb target/release /path/to/cruby/bin
require "fileutils"
require "tmpdir"

RUNS = 21
NAMES = Array.new(100) { |index| "part#{index}" }.freeze

def install(home, name, needs)
  FileUtils.mkdir_p(["#{home}/gems/#{name}-1.0/lib", "#{home}/specifications"])
  File.write("#{home}/gems/#{name}-1.0/lib/#{name}.rb", "module #{name.capitalize}; end\n")
  specification = Gem::Specification.new(name, "1.0") { |gem| needs.each { |other| gem.add_dependency(other, "~> 1.0") } }
  File.write("#{home}/specifications/#{name}-1.0.gemspec", specification.to_ruby)
end

def seconds
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  yield
  Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
end

abort "usage: bundle_exec.rb BIN_FOLDER..." if ARGV.empty?
Dir.mktmpdir do |root|
  NAMES.each_with_index { |name, index| install("#{root}/home", name, NAMES.first(index).last(2)) }
  File.write("#{root}/Gemfile", NAMES.map { |name| "gem #{name.inspect}\n" }.join)
  ARGV.map { |folder| File.expand_path(folder) }.each do |folder|
    settings = { "GEM_HOME" => "#{root}/home", "PATH" => "#{folder}:#{ENV.fetch('PATH')}", "RUTILE_RUBY" => nil,
                 "BUNDLE_LOCKFILE_CHECKSUMS" => "false", "BUNDLE_SILENCE_ROOT_WARNING" => "true" }
    bundle = ->(*words) { system(settings, "#{folder}/bundle", *words, chdir: root, out: File::NULL, exception: true) }
    bundle.call("install", "--local")
    times = Array.new(RUNS) { seconds { bundle.call("exec", "ruby", "-e", "Bundler.require") } }
    puts format("%<folder>s: %<median>.0f ms", folder:, median: 1000 * times.sort[RUNS / 2])
  end
end
