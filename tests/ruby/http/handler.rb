require_relative "../check"
require_relative "fixtures/server"
require "rbconfig"
require "rutile/http/handler"
require "tmpdir"

def settings(variables = {}, **options)
  ENV.update(variables)
  Rutile::HTTP::Handler.settings(options)
ensure
  variables.each_key { ENV.delete(it) }
end

check "options come as text, from the launcher or else from variables" do
  variables = { "WEB_CONCURRENCY" => "3", "RUTILE_HTTP_MAX_WORKER_MEMORY" => "2G", "RUTILE_HTTP_REQUEST_TIMEOUT" => "9" }
  expected = { workers: 3, max_worker_memory: 2 << 30, request_timeout: 0.5, access_log: true }
  assert_equal expected, settings(variables, request_timeout: "0.5", access_log: "true", pid: "file", early_hints: nil)
  assert_equal ["/run/a", "/run/a", nil], ["/run/a", "unix:///run/a", "::1"].map { settings(Host: it)[:socket] }
end

check "a restart loads new code and drops no connection" do
  Dir.mktmpdir do |folder|
    File.write("#{folder}/version", "old")
    IO.popen([RbConfig.ruby, "-rrutile/http", "#{__dir__}/fixtures/launcher.rb", "a b", { chdir: folder, err: %i[child out] }]) do |server|
      assert_equal "rutile: warning: the server has no option worker\n", server.gets
      port = Integer(server.gets[/\d+$/])
      idle, busy = Array.new(2) { Client.new("127.0.0.1", port) }
      assert_equal ["old 2 marked a b"] * 2, [idle, busy].map { it.get("/").body }
      busy << "GET /wait HTTP/1.1\r\nHost: a\r\n\r\nGET / HTTP/1.1\r\n"
      File.write("#{folder}/version", "new")
      File.write("#{folder}/go", "")
      assert_equal "old 2 marked a b", busy.response.body
      Process.kill(:USR2, server.pid)
      assert_equal "old 2 marked a b", busy.ask("Host: a\r\n\r\n").body
      assert_equal "at_exit old\n", server.gets
      late = Client.new("127.0.0.1", port)
      assert_equal ["new 2 marked a b"] * 3, [idle, busy, late].map { it.get("/").body }
      Process.kill(:INT, server.pid)
      assert server.read.end_with?("at_exit new\n")
    ensure
      Process.kill(:KILL, server.pid)
    end
  end
end
