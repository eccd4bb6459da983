require_relative "../support"
require "pg"
require "tmpdir"

URL = ENV.fetch("RUTILE_TEST_POSTGRES")
CERTIFICATE = ENV.fetch("RUTILE_TEST_CERTIFICATE")
admin = PG.connect(URL)

def ask(sql, *arguments) = PG.connect(*arguments) { _1.exec(sql).getvalue(0, 0) }
def encrypted?(**settings) = ask("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", URL, settings) == "t"

check "each way of sending a password" do
  admin.exec("SET client_min_messages = error")
  { "md5_user" => "md5", "plain_user" => "scram-sha-256", "scram_user" => "scram-sha-256" }.each do |user, storage|
    admin.exec("SET password_encryption = '#{storage}'; DROP ROLE IF EXISTS #{user}; CREATE ROLE #{user} LOGIN PASSWORD 'p@ss ''é'")
    assert_equal user, ask("SELECT current_user", URL, user:, password: "p@ss 'é")
    assert_raises(PG::ConnectionBad, /password authentication failed/) { PG.connect(URL, user:, password: "wrong") }
  end
end

check "a password that is hashed by the client logs in" do
  { "md5_user" => "md5", "scram_user" => nil }.each do |user, algorithm|
    secret = admin.encrypt_password("p@ss 'é", user, algorithm)
    assert secret.start_with?(algorithm || "SCRAM-SHA-256$")
    admin.exec("ALTER ROLE #{user} PASSWORD #{admin.escape_literal(secret)}")
    assert_equal user, ask("SELECT current_user", URL, user:, password: "p@ss 'é")
  end
  assert_raises(PG::Error, /rot13/) { admin.encrypt_password("x", "y", "rot13") }
end

check "forked children do not repeat each other's nonces" do
  nonces = Queue.new
  ask_for_scram = lambda do |peer|
    peer.read(peer.read(4).unpack1("N") - 4)
    peer.write(["R", 23, 10, "SCRAM-SHA-256\0\0"].pack("aNNa*"))
    nonces << peer.read(peer.read(5).unpack1("xN") - 4)[/r=(.+)/n, 1]
    peer.close
  end
  2.times do
    with_stalling_server(ask_for_scram) do |port|
      Process.wait(fork { exit!(PG::Connection.ping(URL, port:, sslmode: "disable")) })
    end
  end
  assert_equal 2, Array.new(2) { nonces.pop(timeout: 10) }.compact.uniq.size
end

check "each way of naming the server" do
  port = admin.port
  [["host=127.0.0.1 port = #{port} dbname=postgres user=scram_user password='p@ss \\'é'"],
   ["postgresql://scram_user:p%40ss%20'%C3%A9@127.0.0.1:#{port}/postgres?sslmode=disable&keepalives=1&keepalives_idle=30&tcp_user_timeout=9000"],
   ["127.0.0.1", port, nil, nil, "postgres", "scram_user", "p@ss 'é"],
   [{ host: File.dirname(CERTIFICATE), port:, dbname: "postgres", user: "scram_user", password: "p@ss 'é" }]]
    .each { assert_equal "scram_user", ask("SELECT current_user", *_1) }
  Dir.mktmpdir do |folder|
    passfile = File.join(folder, "passwords")
    File.write(passfile, "*:1:*:*:wrong\r\n*:#{port}:*:scram_user:p@ss 'é\r\n", perm: 0o600)
    assert_equal "scram_user", ask("SELECT current_user", host: "127.0.0.1", port:, dbname: "postgres", user: "scram_user", passfile:)
  end
  assert_raises(PG::ConnectionBad, /invalid connection option "colour"/) { PG.connect(URL, colour: "red") }
  assert_raises(PG::ConnectionBad, /sslmode/) { PG.connect(URL, sslmode: "verify") }
end

check "a server that is down is passed over" do
  closed = Socket.new(:INET, :STREAM).tap { _1.bind(Addrinfo.tcp("127.0.0.1", 0)) }
  down = closed.local_address.ip_port
  assert_equal "1", ask("SELECT 1", URL, host: "127.0.0.1,127.0.0.1", port: "#{down},#{admin.port}")
  assert_raises(PG::ConnectionBad, /Connection refused/) { PG.connect(URL, port: down) }
  assert_equal [PG::PQPING_OK, PG::PQPING_NO_RESPONSE], [PG::Connection.ping(URL), PG::Connection.ping(URL, port: down)]
end

check "TLS is used, and verified as far as sslmode asks" do
  assert encrypted? && !encrypted?(sslmode: "disable")
  assert encrypted?(sslmode: "require", channel_binding: "require")
  assert encrypted?(sslmode: "verify-ca", sslrootcert: CERTIFICATE)
  assert encrypted?(sslmode: "verify-full", sslrootcert: CERTIFICATE, host: "localhost")
  assert_raises(PG::ConnectionBad, /match/) { encrypted?(sslmode: "verify-full", sslrootcert: CERTIFICATE) }
  assert_raises(PG::ConnectionBad, /certificate/) { encrypted?(sslmode: "verify-full", host: "localhost") }
  assert_raises(PG::ConnectionBad, /channel binding/) { encrypted?(sslmode: "disable", channel_binding: "require") }
end

check "a server that declines TLS, or speaks out of turn, is refused" do
  { "N" => /does not support SSL/, "SR\0\0\0\x08\0\0\0\0" => /unencrypted data/, "HTTP" => /invalid response/ }.each do |answer, complaint|
    with_stalling_server(->(peer) { peer.read(8) && peer.write(answer) }) do |port|
      assert_raises(PG::ConnectionBad, complaint) { PG.connect(URL, port:, sslmode: "require") }
    end
  end
end

check "a lost connection is bad until it is reset" do
  db = PG.connect(URL)
  assert_raises(PG::ConnectionBad, /administrator command/) { db.exec("SELECT pg_terminate_backend(pg_backend_pid())") }
  assert_equal PG::CONNECTION_BAD, db.status
  assert_equal [["1"]], db.reset.exec("SELECT 1").values
end

check "an encoding in which escaping would be unsafe is refused" do
  assert_raises(PG::ConnectionBad, /UTF8/) { PG.connect(URL).exec("SET client_encoding = SJIS") }
  assert_raises(ArgumentError) { admin.escape_string("\xc3'") }
end
