require_relative "../support"
require_relative "../gem_server"

packages = [build_gem("leaf", "1.0"), build_gem("branch", "1.0", needs: ["leaf"]), build_gem("compiled", "1.0"),
            build_gem("compiled", "1.0", platform: RUBY_PLATFORM), build_gem("sqlite3", "2.9.0"), build_gem("sqlite3", "2.1.0")]
server = GemServer.new(packages, "#{ROOT}/authority.pem")
install = ["gem", "install", "--clear-sources", "--source", server.url, "--no-document"]
write("gemrc", ":sources: []\n")
ENV["GEMRC"] = "#{ROOT}/gemrc"

check "a server that is not trusted is refused" do
  assert_includes refusal(*install, "leaf"), "certificate verify failed"
end

ENV["SSL_CERT_FILE"] = "#{ROOT}/authority.pem"

check "gem install takes dependencies, and never what was precompiled" do
  run(*install, "branch", "compiled")
  assert_equal "leaf 1.0 ruby\ncompiled 1.0 ruby\n", run("ruby", "-rleaf", "-rcompiled", "-e", "")
  assert_equal "branch 1.0 ruby\n#{RUBY_DESCRIPTION}\n", run("#{ROOT}/gems/bin/branch", PATH: "/usr/bin:/bin")
end

check "bundle install does likewise, and downloads no release that is built in" do
  write("app/Gemfile", "source '#{server.url}'\ngem 'branch'\ngem 'compiled'\ngem 'sqlite3', '2.9.0'\n")
  run("bundle", "install", folder: "app", BUNDLE_PATH: "vendor")
  program = "Bundler.require; p SQLite3::Database.new(':memory:').execute('select 1'), Gem.loaded_specs['sqlite3'].version.to_s"
  assert_equal "branch 1.0 ruby\ncompiled 1.0 ruby\n[[1]]\n\"2.9.0\"\n", run("bundle", "exec", "ruby", "-e", program, folder: "app", BUNDLE_PATH: "vendor")
  assert_equal [], server.requests.grep(/sqlite3.*gem\z|linux\.gem\z/)
end

check "a frozen lock from CRuby that names only the precompiled gem gets its source" do
  write("frozen/Gemfile", "source '#{server.url}'\ngem 'compiled'\n")
  lock = "GEM\n  remote: #{server.url}/\n  specs:\n    compiled (1.0-#{RUBY_PLATFORM})\n\nPLATFORMS\n  #{RUBY_PLATFORM}\n\nDEPENDENCIES\n  compiled\n"
  write("frozen/Gemfile.lock", lock)
  settings = { folder: "frozen", BUNDLE_PATH: "vendor", BUNDLE_FROZEN: "true" }
  run("bundle", "install", **settings)
  assert_equal "compiled 1.0 ruby\n", run("bundle", "exec", "ruby", "-rcompiled", "-e", "", **settings)
  assert_equal lock, File.read("#{ROOT}/frozen/Gemfile.lock")
end

check "any other release of a built-in library is the real gem, as is one that is disabled" do
  write("old/Gemfile", "source '#{server.url}'\ngem 'sqlite3', '2.1.0'\n")
  run("bundle", "install", folder: "old")
  assert_equal "sqlite3 2.1.0 ruby\n", run("bundle", "exec", "ruby", "-e", "require 'sqlite3'", folder: "old")
  assert_equal "2.9.0\n", run("ruby", "-e", "require 'sqlite3'; puts SQLite3::VERSION")
  assert_equal "sqlite3 2.1.0 ruby\n", run("ruby", "--disable-builtin=sqlite3", "-e", "require 'sqlite3'")
end

check "a file of a release that is built in is ours, even by its full path" do
  write("gems/sqlite3-2.9.0/lib/sqlite3.rb", "abort 'loaded beside the built-in one'")
  assert_equal "2.9.0\n", run("ruby", "-e", "require '#{ROOT}/gems/sqlite3-2.9.0/lib/sqlite3.rb'; puts SQLite3::VERSION")
end
