require_relative "../support"
require_relative "../mysql_account"

CERTIFICATE = ENV.fetch("RUTILE_TEST_CERTIFICATE")

def encrypted?(options = {}) = !connect(options).query("SHOW STATUS LIKE 'Ssl_cipher'").first["Value"].empty?

check "a wrong password or database is refused" do
  assert_equal 1045, assert_raises(Mysql2::Error::ConnectionError, /Access denied/) { connect(password: "wrong") }.error_number
  assert_raises(Mysql2::Error, /Unknown database/) { connect(database: "missing") }
end

check "a Unix socket, and a first command" do
  db = connect(host: nil, socket: File.join(File.dirname(CERTIFICATE), "mariadb.sock"), init_command: "SET @mark = 4")
  assert_equal [[4]], db.query("SELECT @mark", as: :array).to_a
  assert_equal db.query("SELECT version() AS v").first["v"], db.server_info[:version]
end

check "TLS is used, and verified as far as ssl_mode asks" do
  assert encrypted? && !encrypted?(ssl_mode: :disabled)
  assert encrypted?(sslca: CERTIFICATE)
  assert encrypted?(ssl_mode: :verify_identity, sslca: CERTIFICATE, host: "localhost")
  assert_raises(Mysql2::Error::ConnectionError, /hostname mismatch/) { connect(ssl_mode: :verify_identity, sslca: CERTIFICATE) }
  assert_raises(Mysql2::Error::ConnectionError, /verify failed/) { connect(ssl_mode: :verify_ca, host: "localhost") }
  assert_raises(ArgumentError) { connect(ssl_mode: :verify) }
end

def packet(number, body) = [body.bytesize | (number << 24), body].pack("Va*")
def read_packet(peer) = peer.read(peer.read(4).unpack1("V") & 0xffffff)

# A MySQL 8 server with no TLS.
GREETING = packet(0, [10, "8.0.0", 7, "a" * 8, 0x8200, 45, 2, 0x8, 21, "a" * 12, "caching_sha2_password"].pack("CZ*VZ*vCvvCx10Z*Z*"))

check "MySQL's own password scheme" do
  require "digest"
  proof = nil
  greet = lambda do |peer|
    peer.write(GREETING)
    proof = read_packet(peer).unpack("x32Z*Ca32")[2]
    peer.write(packet(2, "\1\3"), packet(3, "\0\0\0\2\0\0\0"))
  end
  with_stalling_server(greet) { |port| assert_equal 7, connect(port:, password: "secret").thread_id }
  hash = Digest::SHA256.digest("secret")
  assert_equal hash.bytes.zip(Digest::SHA256.digest(Digest::SHA256.digest(hash) + ("a" * 20)).bytes).map { _1 ^ _2 }, proof.bytes
end

check "the password is not given away to a server that declines TLS, or asks for it in the clear" do
  with_stalling_server(->(peer) { peer.write(GREETING) }) do |port, peers|
    assert_raises(Mysql2::Error::ConnectionError, /SSL is required/) { connect(port:, ssl_mode: :required) }
    assert_equal "", peers.pop.read
  end
  ask = ->(peer) { peer.write(GREETING) && read_packet(peer) && peer.write(packet(2, "\xfemysql_clear_password\0".b)) }
  with_stalling_server(ask) do |port, peers|
    assert_raises(Mysql2::Error::ConnectionError, /mysql_clear_password/) { connect(port:) }
    assert_equal "", peers.pop.read
  end
end

check "a lost connection stays closed, unless it may reconnect" do
  [false, true].each do |reconnect|
    db = connect(reconnect:)
    connect.query("KILL #{db.thread_id}")
    assert_raises(Mysql2::Error) { 2.times { db.query("SELECT 1") } }
    assert_equal reconnect, db.ping
  end
end

check "an encoding in which escaping would be unsafe is refused" do
  assert_equal [%w[utf8mb4 gbk]], connect(encoding: "gbk").query("SELECT @@character_set_client, @@character_set_results", as: :array).to_a
  assert_raises(Mysql2::Error, /charset/) { connect(encoding: "utf16") }
  assert_raises(Mysql2::Error, /charset/) { connect.query("SET NAMES gbk") }
  assert_equal nil, connect.query("SET NAMES utf8mb4")
end

check "a server is not given a file that the query does not name" do
  ask = lambda do |peer|
    peer.write(GREETING) && read_packet(peer) && peer.write(packet(2, "\0\0\0\2\0\0\0"))
    read_packet(peer) && peer.write(packet(1, "\xfb#{__FILE__}".b))
  end
  with_stalling_server(ask) do |port, peers|
    assert_raises(Mysql2::Error::ConnectionError, /asked for a file/) { connect(port:, local_infile: true).query("SELECT 1") }
    assert_equal "", peers.pop.read
  end
end
