# A scratch folder, and commands that run in it.
require "fileutils"
require "open3"
require "tmpdir"
require_relative "../ruby/check"

ROOT = File.realpath(Dir.mktmpdir)
at_exit { FileUtils.remove_entry(ROOT) }
ENV["GEM_HOME"] = "#{ROOT}/gems"

def write(path, text)
  FileUtils.mkdir_p(File.dirname("#{ROOT}/#{path}"))
  File.write("#{ROOT}/#{path}", text)
end

# Gives the output, and whether the command succeeded.
def attempt(*command, folder: ".", **variables)
  output, status = Open3.capture2e(variables.transform_keys(&:name), *command, chdir: "#{ROOT}/#{folder}")
  [output, status.success?]
end

def run(...)
  output, succeeded = attempt(...)
  assert succeeded, output
  output
end

def refusal(...)
  output, succeeded = attempt(...)
  assert !succeeded, "it succeeded, with #{output}"
  output
end

def assert_includes(text, *parts) = parts.each { |part| assert text.include?(part), "expected #{part.inspect} in #{text}" }

# The source of a gem whose library prints its name and whose command prints the Ruby that runs it. Gives its folder.
def write_gem(name, version, platform: "ruby", needs: [])
  folder = "sources/#{name}-#{version}-#{platform}"
  write("#{folder}/lib/#{name}.rb", "puts '#{name} #{version} #{platform}'")
  write("#{folder}/exe/#{name}", "#!/usr/bin/env ruby\nrequire '#{name}'\nputs RUBY_DESCRIPTION\n")
  write("#{folder}/#{name}.gemspec", <<~RUBY)
    Gem::Specification.new("#{name}", "#{version}") do |gem|
      gem.summary = gem.author = "test"
      gem.platform = "#{platform}"
      gem.files = ["lib/#{name}.rb"]
      gem.bindir = "exe"
      gem.executables = ["#{name}"]
      #{needs}.each { gem.add_dependency(it) }
    end
  RUBY
  "#{ROOT}/#{folder}"
end

# Gives the package's path.
def build_gem(name, version, **)
  require "rubygems/package"
  Dir.chdir(write_gem(name, version, **)) { File.expand_path(capture_quietly { Gem::Package.build(Gem::Specification.load(File.expand_path("#{name}.gemspec")), true) }) }
end

def capture_quietly(&) = Gem::DefaultUserInteraction.use_ui(Gem::SilentUI.new, &)
