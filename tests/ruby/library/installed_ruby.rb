require_relative "../check"
require "open3"

ROOT = "#{ENV.fetch('TMPDIR', '/tmp')}/installed-ruby-#{Process.pid}".freeze
at_exit { system("rm", "-r", ROOT) }

def write(path, text)
  system("mkdir", "-p", File.dirname("#{ROOT}/#{path}"))
  File.write("#{ROOT}/#{path}", text)
end

def install(name, version, needs: {}, home: "gems", file: "#{name}.rb")
  lines = needs.map { |other, wanted| "  s.add_runtime_dependency(%q<#{other}>.freeze, [\"#{wanted}\".freeze])\n" }
  write("#{home}/specifications/#{name}-#{version}.gemspec", "# -*- encoding: utf-8 -*-\n# stub: #{name} #{version} ruby lib\n#{lines.join}")
  write("#{home}/gems/#{name}-#{version}/lib/#{file}", "puts '#{name} #{version}'")
end

# It answers as a Ruby would, and notes that it was asked.
write("ruby", <<~SCRIPT)
  #!/bin/sh
  touch '#{ROOT}/asked'
  if [ "$1" = --disable-gems ]; then printf '%s' '#{ROOT}/standard'; else printf '%s\\0%s\\0%s\\0%s' 4.0.0 '#{ROOT}/gems' 4.0.0 '#{ROOT}/gems'; fi
SCRIPT
File.chmod(0o755, "#{ROOT}/ruby")
%w[standard/plain standard/timeout mine/plain mine/timeout app/local/code/local].each { |name| write("#{name}.rb", "puts '#{name}'") }
write("standard/native.so", "")
write("gems/specifications/default/plain-1.0.gemspec", "")
%w[1.2.0 1.9.0 1.10.0 2.0.0 3.0.0.beta].each { |version| install("leaf", version) }
install("branch", "1.0", needs: { "leaf" => "~> 1.2", "plain" => ">= 0" })
install("compiled", "1.0", file: "compiled.so")
install("leaf", "0.5", home: "other")
install("leaf", "0.7", home: "app/kept/ruby/4.0.0")

def run(source, *switches, folder: ROOT, **variables)
  cleared = %w[RUBYLIB RUBYOPT GEM_HOME GEM_PATH BUNDLE_GEMFILE BUNDLE_PATH BUNDLE_APP_CONFIG].to_h { |name| [name, nil] }
  environment = { **cleared, "HOME" => ROOT, "RUTILE_RUBY" => "#{ROOT}/ruby", **variables.transform_keys(&:name) }
  Open3.capture2e(environment, RbConfig.ruby, *switches, "-e", source, chdir: folder).first
end

def lock(*gems)
  write("app/Gemfile", "")
  specs = gems.map { |gem| "    #{gem}\n      ignored (= 9)\n" }.join
  text = "PATH\n  remote: local\n  specs:\n    local (0.1)\n\nGEM\n  specs:\n#{specs}\nDEPENDENCIES\n  leaf\n"
  write("app/Gemfile.lock", text.gsub("\n", "\r\n"))
  write("app/local/local.gemspec", "spec.require_paths = ['code']")
end

check "built-in libraries come first, then -I, and neither asks the installed Ruby" do
  assert_equal "mine/plain\n", run("require 'timeout'; require 'plain'", "-Imine")
  assert !File.exist?("#{ROOT}/asked")
end

check "the standard library is found, once, and leaves no trace of the search" do
  assert_equal "standard/plain\nleaf 2.0.0\n[false, nil, \"a\"]\n", run("'a' =~ /a/; require 'plain'; require 'leaf'; p [require('plain'), $?, $&]")
  assert_equal "standard/plain\n", run("require 'plain'", RUTILE_RUBY: nil, PATH: "#{ROOT}:#{ENV.fetch('PATH')}")
  assert_equal "standard/plain\nleaf 2.0.0\n", run("Thread::Isolated.new { require 'plain'; require 'leaf' }.join")
end

check "a gem gets the newest versions that it allows" do
  assert_equal "branch 1.0\nleaf 1.10.0\n", run("require 'branch'; require 'leaf'")
  assert run("require 'leaf'; require 'branch'").include?("branch-1.0 needs leaf (~> 1.2), but leaf-2.0.0 is in use")
end

check "GEM_HOME and GEM_PATH work with no Ruby at all" do
  assert_equal "leaf 0.5\n", run("require 'leaf'", RUTILE_RUBY: "", GEM_HOME: "#{ROOT}/other")
  assert_equal "leaf 0.5\n", run("require 'leaf'", RUTILE_RUBY: "", GEM_PATH: "#{ROOT}/absent:#{ROOT}/other")
end

check "a LoadError keeps CRuby's message, and its report says what to do" do
  assert_equal "cannot load such file -- absent\n", run("begin; require 'absent'; rescue LoadError; puts $!.message; end")
  assert run("require 'absent'").include?("gem install")
  assert run("require 'absent'", RUTILE_RUBY: "#{ROOT}/none").include?("set RUTILE_RUBY")
  %w[native native.so compiled].each { |name| assert run("require '#{name}'").include?("C extension") }
end

check "bundler/setup gives the locked gems and no others" do
  lock "leaf (1.9.0)", "plain (1.0)"
  setup = ->(source, **options) { run(source, "-rbundler/setup", folder: "#{ROOT}/app/local", **options) }
  assert_equal "leaf 1.9.0\napp/local/code/local\nstandard/plain\n", setup.call("%w[leaf local plain].each { require _1 }")
  assert setup.call("require 'branch'").include?("Add its gem to the Gemfile")
  lock "leaf (0.7)"
  assert setup.call("require 'leaf'").include?("not installed: leaf-0.7. Run `bundle install`")
  write("app/.bundle/config", "---\nBUNDLE_PATH: \"kept\"\n")
  assert_equal "leaf 0.7\n", setup.call("require 'leaf'", folder: ROOT, BUNDLE_GEMFILE: "app/Gemfile")
  lock "plain (2.0)"
  assert setup.call("").include?("plain-2.0 of #{File.realpath(ROOT)}/app/Gemfile.lock is not installed")
end

check "a lock file may have trailing spaces, but no merge conflicts" do
  setup = -> { run("require 'leaf'", "-rbundler/setup", folder: "#{ROOT}/app") }
  lock "leaf (1.9.0)"
  text = File.read("#{ROOT}/app/Gemfile.lock")
  write("app/Gemfile.lock", text.gsub("\r", "  \r"))
  assert_equal "leaf 1.9.0\n", setup.call
  write("app/Gemfile.lock", text.sub(/ *leaf .*\n/) { "<<<<<<< HEAD\n#{it}=======\n#{it}>>>>>>> other\n" })
  assert setup.call.include?("Gemfile.lock has merge conflicts")
end

check "an older standard library may undefine what Kernel has lost since, and a program may not" do
  source = "Class.new { undef_method :=~ }; puts 'loaded'"
  %w[standard mine].each { |folder| write("#{folder}/#{folder}_proxy.rb", source) }
  assert_equal "loaded\n", run("require 'standard_proxy'")
  assert run("require 'plain'; require 'mine_proxy'", "-Imine", "-Istandard").include?("NameError")
end
