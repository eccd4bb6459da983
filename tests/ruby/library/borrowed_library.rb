require_relative "../check"
require "open3"

ROOT = "#{ENV.fetch('TMPDIR', '/tmp')}/installed-ruby-#{Process.pid}".freeze
at_exit { system("rm", "-r", ROOT) }

def write(path, text)
  system("mkdir", "-p", File.dirname("#{ROOT}/#{path}"))
  File.write("#{ROOT}/#{path}", text)
end

# It answers as a Ruby would, and notes that it was asked.
write("ruby", <<~SCRIPT)
  #!/bin/sh
  touch '#{ROOT}/asked'
  printf '%s' '#{ROOT}/standard'
SCRIPT
File.chmod(0o755, "#{ROOT}/ruby")
%w[standard/plain standard/timeout mine/plain other/timeout gems/timeout-0.6.0/lib/timeout].each { |name| write("#{name}.rb", "puts '#{name}'") }

def run(source, *switches, folder: ROOT, **variables)
  cleared = %w[RUBYLIB RUBYOPT GEM_HOME GEM_PATH BUNDLE_GEMFILE BUNDLE_PATH BUNDLE_APP_CONFIG].to_h { |name| [name, nil] }
  environment = { **cleared, "HOME" => ROOT, "RUTILE_RUBY" => "#{ROOT}/ruby", **variables.transform_keys(&:name) }
  Open3.capture2e(environment, RbConfig.ruby, *switches, "-e", source, chdir: folder).first
end

check "built-in libraries and -I do not ask the installed Ruby" do
  assert_equal "mine/plain\n", run("require 'timeout'; require 'plain'", "-Imine")
  assert !File.exist?("#{ROOT}/asked")
end

check "the standard library is found, once, and leaves no trace of the search" do
  assert_equal "standard/plain\n[false, nil, \"a\"]\n", run("'a' =~ /a/; require 'plain'; p [require('plain'), $?, $&]")
  assert_equal "standard/plain\n", run("Thread::Isolated.new { require 'plain' }.join")
end

check "a built-in library gives way to a file on $LOAD_PATH or to a switch, but not to its own release" do
  assert_equal "standard/plain\n", run("require 'plain'; require 'timeout'")
  assert_equal "other/timeout\n", run("require 'timeout'", "-Iother")
  assert_equal "standard/timeout\n", run("require 'timeout'", "--disable-builtin=json,timeout")
  assert_equal "0.6.0\n", run("require 'timeout'; puts Timeout::VERSION", "-Igems/timeout-0.6.0/lib")
  assert run("", "--disable-builtin=absent").include?("unknown argument for --disable-builtin: 'absent'")
end

check "a LoadError keeps CRuby's message, and its report says what to do" do
  assert_equal "cannot load such file -- absent\n", run("begin; require 'absent'; rescue LoadError; puts $!.message; end")
  assert run("require 'absent'", RUTILE_RUBY: "#{ROOT}/none").include?("rutile --setup")
end

check "an older standard library may undefine what Kernel has lost since, and a program may not" do
  source = "Class.new { undef_method :=~ }; puts 'loaded'"
  %w[standard mine].each { |folder| write("#{folder}/#{folder}_proxy.rb", source) }
  assert_equal "loaded\n", run("require 'standard_proxy'")
  assert run("require 'plain'; require 'mine_proxy'", "-Imine", "-Istandard").include?("NameError")
end
