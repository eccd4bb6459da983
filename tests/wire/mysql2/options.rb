# Each option and variable of the gem and its C library is honoured, or refused by name.
require_relative "../support"
require_relative "../mysql_account"
require_relative "../../ruby/library/fixtures/authority"
require "tmpdir"

CERTIFICATE = ENV.fetch("RUTILE_TEST_CERTIFICATE")
SOCKET = File.join(File.dirname(CERTIFICATE), "mariadb.sock")
FOLDER = Dir.mktmpdir
at_exit { system("rm", "-r", FOLDER) }

def file(name, text) = "#{FOLDER}/#{name}".tap { File.write(it, text) }
def ask(sql, options = {}) = connect(options).then { |db| db.query(sql, as: :array).first.last.tap { db.close } }
def local?(options) = ask("SELECT host FROM information_schema.processlist WHERE id = connection_id()", host: "localhost", **options) == "localhost"
def cipher(options) = ask("SHOW STATUS LIKE 'Ssl_cipher'", options)
def refused?(reason, options = {}) = assert_raises(Mysql2::Error, reason) { connect(options) }

def with_environment(variables)
  ENV.update(variables)
  yield
ensure
  variables.each_key { ENV.delete(it) }
end

# Passes bytes on until the client has sent `limit` of them, and gives the port, what it has sent, and a queue of ended clients.
def with_relay(limit = Float::INFINITY)
  sent = "".b
  relay = lambda do |peer|
    server = TCPSocket.new(ACCOUNT[:host], ACCOUNT[:port])
    Thread.new { IO.copy_stream(server, peer) }.report_on_exception = false
    server.write(peer.readpartial(4096).tap { sent << it }) while sent.size < limit
  rescue EOFError
    server.close
  end
  with_stalling_server(relay) { |port, ended| yield port, sent, ended }
end

{
  "username, user" => -> { ask("SELECT 1", username: nil, user: ACCOUNT[:username]) },
  "password, pass" => -> { ask("SELECT 1", password: nil, pass: ACCOUNT[:password]) },
  "host, hostname" => -> { refused?(/'127.0.0.1'/, host: nil, hostname: "127.0.0.1", port: TCPServer.open("127.0.0.1", 0) { it.addr[1] }) },
  "database, dbname, db" => -> { %i[dbname db].all? { ask("SELECT database()", database: nil, it => "mysql") == "mysql" } },
  "socket, sock" => -> { local?(socket: SOCKET) && local?(sock: SOCKET) },
  "flags, connect_flags" => lambda do
    [{ flags: "IGNORE_SPACE" }, { connect_flags: Mysql2::Client::IGNORE_SPACE }].all? { ask("SELECT @@sql_mode", it).include?("IGNORE_SPACE") }
  end,
  "init_command" => -> { ask("SELECT @mark", init_command: "SET @mark = 4") == 4 },
  "connect_attrs" => -> { with_relay { |port, sent| ask("SELECT 1", port:, ssl_mode: :disabled, connect_attrs: { team: "blue" }) && sent.include?("\4team\4blue") } },
  "connect_timeout" => -> { with_stalling_server { |port| refused?(/timed out/, port:, connect_timeout: 0.05) } },
  "read_timeout" => -> { assert_raises(Mysql2::Error::TimeoutError) { ask("SELECT SLEEP(9)", read_timeout: 0.05) } },
  "write_timeout" => lambda do
    with_relay(2000) { |port| assert_raises(Mysql2::Error, /write_timeout/) { ask("SELECT '#{"x" * 50_000_000}'", port:, write_timeout: 0.05) } }
  end,
  "ssl_mode" => -> { cipher(ssl_mode: :disabled).empty? && !cipher(ssl_mode: :required).empty? },
  "sslca" => -> { refused?(/verify failed/, sslca: file("other", Party.make("other").cert.to_pem)) },
  "sslcapath" => lambda do
    file(format("%08x.0", X509::Certificate.new(File.read(CERTIFICATE)).subject.hash), File.read(CERTIFICATE))
    ask("SELECT 1", sslcapath: FOLDER) && refused?(/verify failed/, sslcapath: __dir__)
  end,
  "sslverify" => -> { [{ sslverify: true }, { flags: %w[SSL_VERIFY_SERVER_CERT] }].all? { refused?(/hostname mismatch/, sslca: CERTIFICATE, **it) } },
  "sslcert, sslkey" => -> { refused?(/do not match/, sslcert: CERTIFICATE, sslkey: file("key", Party.make("other").key.private_to_pem)) },
  "sslcipher" => -> { refused?(/no cipher match/, sslcipher: "RC4") },
  "sslcrl" => -> { refused?(/CRL/, sslca: CERTIFICATE, sslcrl: file("list", Party.make("other").revoke.to_pem)) },
  "default_file, default_group" => lambda do
    path = file("my.cnf", "\uFEFF[client]\r\npassword = \"#{ACCOUNT[:password]}\" # note\r\n[mysqld]\r\nskip-grant-tables\r\n[app]\r\ndatabase=mysql\r\n")
    ask("SELECT database()", password: nil, database: nil, default_file: path, default_group: "app") == "mysql"
  end,
  "automatic_close" => lambda do
    [true, false].all? do |automatic_close|
      with_relay do |port, sent, ended|
        Thread::Isolated.new(port, automatic_close) { connect(port: _1, ssl_mode: :disabled, automatic_close: _2).ping }.join
        ended.pop && sent.end_with?("\1\0\0\0\1") == automatic_close
      end
    end
  end,
  "MYSQL_PWD" => -> { with_environment("MYSQL_PWD" => ACCOUNT[:password]) { ask("SELECT 1", password: nil) } },
  "MYSQL_TCP_PORT" => -> { with_environment("MYSQL_TCP_PORT" => ACCOUNT[:port]) { ask("SELECT @@port", port: nil) == ACCOUNT[:port].to_i } },
  "MYSQL_UNIX_PORT" => -> { with_environment("MYSQL_UNIX_PORT" => SOCKET) { local?(port: nil) } },
  "LIBMYSQL_PLUGINS" => -> { with_environment("LIBMYSQL_PLUGINS" => "x") { refused?(/LIBMYSQL_PLUGINS/) } }
}.each { |names, is_honoured| check(names) { assert is_honoured.call } }

check "the rest are refused by name" do
  { default_auth: "client_ed25519", default_group: "app", get_server_public_key: false, tls_version: "TLSv1.3",
    tls_peer_fingerprint: "00" }.each { |name, value| refused?(/#{name}/, name => value) }
  %w[COMPRESS UNHEARD_OF].each { refused?(/#{it}/, flags: [it]) }
  ["compress", "!include other"].each { refused?(/#{it[/\S+/]}/, default_file: file("my.cnf", "[client]\n#{it}\n")) }
end

check "local_infile sends the file that the query names, and only if it is on" do
  path = file("it's", "1\n" * 100_000)
  load = lambda do |db, name|
    db.query("CREATE OR REPLACE TEMPORARY TABLE numbers (n INT)")
    db.query("LOAD DATA LOCAL INFILE '#{db.escape(name)}' INTO TABLE numbers").then { db.affected_rows }
  end
  db = connect(local_infile: true)
  assert_raises(Mysql2::Error, /No such file/) { load.call(db, "#{path}-absent") }
  assert_equal 100_000, load.call(db, path)
  assert_raises(Mysql2::Error) { load.call(connect, path) }
end
