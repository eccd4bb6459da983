# Makes a stock Rails application, and uses it as a developer would. It installs nothing: Rails, Puma and Sidekiq must be
# among this Ruby's gems, and `redis-server` on PATH. Gems of the default Gemfile that are not installed are left out.
#
#   ruby tests/rails/run.rb [FOLDER]      FOLDER keeps the application
require_relative "../ruby/check"
require "json"
require "net/http"
require "open3"
require "socket"
require "tmpdir"
require "websocket/driver"

$stdout.sync = true
ENV["PATH"] = [RbConfig::CONFIG["bindir"], Gem.bindir, ENV.fetch("PATH")].join(":")
PATIENCE = Integer(ENV.fetch("PATIENCE", 120))

def run(*command, env: {}, **options)
  output, status = Open3.capture2e(env, *command, **options)
  assert status.success?, "#{command.join(' ')} failed:\n#{output}"
  output
end

def assert_includes(text, part) = assert(text.include?(part), "expected #{part.inspect} in:\n#{text[0, 3000]}")
def free_port = TCPServer.open("127.0.0.1", 0) { |server| server.addr[1] }

def eventually(log)
  deadline = Time.now + PATIENCE
  until (result = yield)
    assert Time.now < deadline, "gave up waiting:\n#{File.read(log)}"
    sleep 0.1
  end
  result
end

def running(log, *command, env: {})
  pid = spawn(env, *command, %i[out err] => log, in: File::NULL)
  yield
ensure
  Process.kill(:TERM, pid)
  Process.wait(pid)
end

def listening?(port)
  TCPSocket.open("127.0.0.1", port) { true }
rescue Errno::ECONNREFUSED
  false
end

def serving(server, env = {})
  port = free_port
  running("server.log", "bin/rails", "server", "-u", server, "-b", "127.0.0.1", "-p", port.to_s, env:) do
    eventually("server.log") { listening?(port) }
    yield ->(path) { Net::HTTP.start("127.0.0.1", port, read_timeout: PATIENCE) { |http| http.get(path, "Accept" => "text/html") } }, port
  end
end

# A WebSocket client of Action Cable.
class Subscriber
  attr_reader :url

  def initialize(port, channel)
    @url = "ws://127.0.0.1:#{port}/cable"
    @socket = TCPSocket.new("127.0.0.1", port).tap { _1.timeout = PATIENCE }
    @messages = []
    @driver = WebSocket::Driver.client(self, protocols: ["actioncable-v1-json"])
    @driver.set_header("Origin", "http://127.0.0.1:#{port}")
    @driver.on(:message) { @messages << _1.data }
    @driver.start
    await("welcome")
    @driver.text(JSON.generate(command: "subscribe", identifier: JSON.generate(channel:)))
    await("confirm_subscription")
  end

  def write(bytes) = @socket.write(bytes)
  def await(text) = (@driver.parse(@socket.readpartial(4096)) until @messages.any? { _1.include?(text) })
end

def write_controller(body)
  File.write("app/controllers/probes_controller.rb", "class ProbesController < ApplicationController\n  def show = #{body}\nend\n")
end

Dir.chdir(ARGV[0] || Dir.mktmpdir("rails").tap { |folder| at_exit { FileUtils.remove_entry(folder) } })
run "rails", "new", "shop", "--force", *%w[bundle git docker kamal thruster solid ci].map { |part| "--skip-#{part}" }
Dir.chdir("shop")

check "the default Gemfile resolves" do
  is_absent = ->(line) { (name = line[/^\s*gem "([^"]+)"/, 1]) && Gem::Specification.find_all_by_name(name).empty? }
  absent, present = File.readlines("Gemfile").partition(&is_absent)
  puts "left out: #{absent.map { |line| line[/"([^"]+)"/, 1] }.join(', ')}"
  File.write("Gemfile", [*present, %(gem "sidekiq"\n)].join)
  run "bundle", "install", "--local"
  run "bin/rails", "importmap:install", "turbo:install", "stimulus:install"
end

check "a scaffold migrates and passes its tests" do
  run "bin/rails", "generate", "scaffold", "Product", "name:string", "price:decimal", "notes:text"
  run "bin/rails", "db:migrate"
  assert_includes run("bin/rails", "test"), "7 runs, 11 assertions, 0 failures, 0 errors"
  file = "test/controllers/products_controller_test.rb"
  line = File.readlines(file).index { |text| text.include?("should get index") } + 1
  assert_includes run("bin/rails", "test", "#{file}:#{line}"), "1 runs, 1 assertions, 0 failures"
end

check "runner and console reach the database" do
  assert_includes run("bin/rails", "runner", "puts Product.create!(name: 'Café <b>', price: '1.10').price * 3"), "3.3"
  assert_includes run("bin/rails", "console", stdin_data: "Product.last.name.upcase\n"), "CAFÉ <B>"
end

File.write("config/routes.rb", File.read("config/routes.rb").sub("resources :products") { "#{_1}\n  resource :probe" })
FileUtils.mkdir_p("app/channels")
File.write("app/channels/news_channel.rb", "class NewsChannel < ActionCable::Channel::Base\n  def subscribed = stream_from('news')\nend\n")
File.write("config/database.yml", "#{File.read('config/database.yml')}\n  database: storage/production.sqlite3\n")
PRODUCTION = { "RAILS_ENV" => "production", "WEB_CONCURRENCY" => "2" }.freeze
run "bin/rails", "db:prepare", env: PRODUCTION
SERVERS = defined?(Rutile) ? %w[puma rutile] : %w[puma]

SERVERS.each do |server|
  check "in development on #{server}, code reloads, an error shows its source, and Action Cable broadcasts" do
    write_controller("render(plain: 'first')")
    serving(server) do |get, port|
      assert_includes get.call("/products").body.force_encoding("UTF-8"), "Café &lt;b&gt;"
      assert_equal "first", get.call("/probe").body
      write_controller("render(plain: 'second'.tap { ActionCable.server.broadcast('news', 'a sale') })")
      assert_equal "second", get.call("/probe").body
      Subscriber.new(port, "NewsChannel").tap { get.call("/probe") }.await("a sale")
      write_controller("raise(ArgumentError, 'sold ' + 'out')")
      page = get.call("/probe")
      assert_equal "500", page.code
      ["ArgumentError", "sold out", "class ProbesController &lt; ApplicationController"].each { |part| assert_includes page.body, part }
    end
  end
end

SERVERS.each do |server|
  check "in production, two workers of #{server} serve" do
    write_controller("render(plain: \"\#{Process.pid} \#{helpers.sanitize('<i>a</i><script>b</script>')}\")")
    run "bin/rails", "assets:precompile", env: PRODUCTION
    serving(server, PRODUCTION) do |get|
      assert_equal "200", get.call("/products").code
      answers = []
      eventually("server.log") { (answers |= Array.new(4) { Thread.new { get.call("/probe").body } }.map(&:value)).size == 2 }
      assert_equal ["<i>a</i>b"], answers.map { |answer| answer.split.last }.uniq
    end
  end
end

check "Sidekiq runs jobs" do
  File.write("app/jobs/stock_job.rb", <<~RUBY)
    class StockJob < ApplicationJob
      self.queue_adapter = :sidekiq
      def perform(number) = File.write("tmp/job-\#{number}", Product.create!(name: "job \#{number}").name)
    end
  RUBY
  port = free_port
  env = { "REDIS_URL" => "redis://127.0.0.1:#{port}" }
  running("redis.log", "redis-server", "--bind", "127.0.0.1", "--port", port.to_s, "--save", "") do
    eventually("redis.log") { listening?(port) }
    run "bin/rails", "runner", "20.times { StockJob.perform_later(_1) }", env: env
    running("sidekiq.log", "bundle", "exec", "sidekiq", env:) { eventually("sidekiq.log") { Dir["tmp/job-*"].size == 20 } }
  end
  assert_equal "job 19", File.read("tmp/job-19")
end
