# Runs each Ruby example of the manual as a program of its own, in a scratch folder. A line that ends in `# => value` must
# give that value. An example that starts a web server gets a request, then SIGTERM.
require "open3"
require "rbconfig"
require "tmpdir"
require_relative "../ruby/check"
require_relative "../ruby/http/fixtures/client"

ROOT = File.expand_path("../..", __dir__)
MYSQL = %r{//(.*):(.*)@.*:(\d+)/(.*)}.match(ENV.fetch("RUTILE_TEST_MYSQL", "")).to_a.drop(1)
SETTINGS = { "PORT" => "0", "DATABASE_URL" => ENV["RUTILE_TEST_POSTGRES"], **%w[DB_USER DB_PASSWORD DB_PORT DB_NAME].zip(MYSQL).to_h }.freeze
CERTIFICATE = %w[openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key.pem -out chain.pem].freeze

def can_run?(code)
  case code
  when /require "pg"/ then SETTINGS["DATABASE_URL"]
  when /require "mysql2"/ then MYSQL.any?
  when /chain\.pem/ then system(*CERTIFICATE, %i[out err] => File::NULL)
  else true
  end
end

def run(code)
  claim = /^(.*\S) +# => (.*)$/
  File.write("example.rb", code.gsub(claim, 'assert_equal((\2), (\1)).then { warn "claim holds" }'))
  Open3.popen2e(SETTINGS, RbConfig.ruby, "-r", "#{ROOT}/tests/ruby/check.rb", "example.rb") do |input, output, process|
    input.close
    lines = output.map { |line| line.tap { visit(Integer($1), process.pid) if line =~ /listening on .*:(\d+)$/ } }
    assert process.value.success?, lines.join
    assert_equal code.scan(claim).size, lines.count("claim holds\n")
  end
end

def visit(port, pid)
  assert_equal 200, Client.new("127.0.0.1", port).get("/", "Connection: close\r\n").status
ensure
  Process.kill(:TERM, pid)
end

examples = Dir["{*,docs/**/*}.md", base: ROOT].flat_map do |page|
  File.read("#{ROOT}/#{page}", encoding: "UTF-8").scan(/^```ruby\n(.*?)^```$/m).map { |(code)| [page, code] }
end
# These need gems, so tests/libraries/checks/engine_settings.rb runs them.
examples.reject! { |_, code| code.match?(/Concurrent\.|RSpec/) }
check("the manual has examples") { assert examples.any? }
examples.each do |page, code|
  Dir.mktmpdir do |folder|
    Dir.chdir(folder) do
      title = "the example in #{page} that starts with `#{code.lines.first.chomp}`"
      can_run?(code) ? check(title) { run(code) } : warn("SKIPPED #{title}: use `.ci/databases run cargo test`")
    end
  end
end
