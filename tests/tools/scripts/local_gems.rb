require_relative "../support"

repository = write_gem("tracked", "0.1")
[%w[init -q], %w[add .], %w[-c user.name=test -c user.email=test@example.test commit -qm first]].each { run("git", "-C", repository, *it) }
gemfile = "gem 'tracked', git: '#{repository}'\ngem 'near', path: '#{write_gem('near', '0.2')}' # café\n"
write("app/Gemfile", gemfile)

check "git and path sources, and a binstub" do
  run("bundle", "install", folder: "app")
  run("bundle", "binstubs", "near", folder: "app")
  assert_equal "tracked 0.1 ruby\n#{RUBY_DESCRIPTION}\n", run("bundle", "exec", "tracked", folder: "app")
  assert_equal "near 0.2 ruby\n#{RUBY_DESCRIPTION}\n", run("#{ROOT}/app/bin/near")
end

check "Bundler's children stay on Rutile though it is not on PATH" do
  assert_equal "#{RUBY_DESCRIPTION}\n", run("#{RbConfig::CONFIG['bindir']}/bundle", "exec", "ruby", "-v", folder: "app", PATH: "/usr/bin:/bin")
end

check "a Gemfile and a lock as people save them" do
  lock = File.read("#{ROOT}/app/Gemfile.lock")
  write("app/Gemfile", "\uFEFF#{gemfile.gsub("\n", "\r\n")}")
  write("app/Gemfile.lock", lock.gsub("\n", "\r\n"))
  assert_equal "near 0.2 ruby\n", run("ruby", "-rbundler/setup", "-rnear", "-e", "", folder: "app")
  assert_equal lock.gsub("\n", "\r\n"), File.read("#{ROOT}/app/Gemfile.lock")
  write("app/Gemfile.lock", lock.sub(/ *near \(.*\n/) { "<<<<<<< HEAD\n#{it}=======\n#{it}>>>>>>> other\n" })
  assert_includes refusal("ruby", "-rbundler/setup", "-e", "", folder: "app"), "contains merge conflicts"
end

check "RubyGems waits until it is needed" do
  assert_equal "\"rubygems\"\nnil\n", run("ruby", "-e", "require 'json'; require 'time'; p Object.autoload?(:Gem); require 'csv'; p Object.autoload?(:Gem)")
  assert_equal "nil\nfalse\n", run("ruby", "--disable-gems", "-e", "p defined?(Gem), respond_to?(:gem, true)")
  assert_includes refusal("ruby", "--disable-gems", "-rcsv", "-e", ""), "cannot load such file -- csv"
end

check "RubyGems is the same one whatever the program has added to $LOAD_PATH by then" do
  %w[rubygems rubygems/defaults/operating_system].each { |name| write("added/#{name}.rb", "abort '#{name}'") }
  assert_equal "true\n", run("ruby", "-e", "$:.unshift 'added'; p require('csv')")
end

check "a newer release of a default gem is used" do
  run("gem", "install", "--local", "--no-document", build_gem("shellwords", "9.0"))
  assert_equal "shellwords 9.0 ruby\n", run("ruby", "-rshellwords", "-e", "")
end

check "threads and isolated threads can be the first to need RubyGems" do
  assert_equal "[true, true, true]\n", run("ruby", "-e", "p %w[csv logger ostruct].map { |name| Thread.new { require name } }.map(&:value)")
  program = "def rows = require('csv').then { CSV.parse('a,b') }; p Thread.new(method(:rows)).value; require 'logger'; p Thread.new(method(:rows)).value"
  assert_equal "[[\"a\", \"b\"]]\n" * 2, run("ruby", "-e", program)
end

check "a built-in library is served for the full path of its file, and for a lock that names it precompiled" do
  assert_equal "false\nnil\n", run("ruby", "-rjson", "-e", "p require(RbConfig::CONFIG['rubylibdir'] + '/json.rb'), $LOADED_FEATURES.grep(%r{^/.*json}).first")
  write("locked/Gemfile", "gem 'sqlite3'\n")
  write("locked/Gemfile.lock", "GEM\n  specs:\n    sqlite3 (2.9.0-#{RUBY_PLATFORM}-gnu)\n\nPLATFORMS\n  #{RUBY_PLATFORM}\n\nDEPENDENCIES\n  sqlite3\n")
  assert_equal "2.9.0\n", run("ruby", "-rbundler/setup", "-rsqlite3", "-e", "puts SQLite3::VERSION", folder: "locked", BUNDLE_FROZEN: "true")
end

check "RubyGems leaves no frames of its own" do
  write("calls.rb", "p caller")
  assert_equal %(["-e:1:in 'Kernel#require'", "-e:1:in '<main>'"]\n), run("ruby", "-I.", "-e", "Gem; require 'calls'")
end
