# Each option, variable and file of libpq 18 is honoured, or refused by name.
require_relative "../support"
require_relative "../../ruby/library/fixtures/authority"
require "pg"
require "tmpdir"

ACCOUNT = %i[user password host port dbname].zip(%r{//(.*):(.*)@(.*):(\d+)/(.*)}.match(ENV.fetch("RUTILE_TEST_POSTGRES")).captures).to_h.freeze
SOCKETS = File.dirname(ENV.fetch("RUTILE_TEST_CERTIFICATE"))
ROOT = Party.make("root", **AUTHORITY)
SERVER = ROOT.issue
CLIENT = ROOT.issue("client")
HOME = ENV["HOME"] = Dir.mktmpdir
Dir.mkdir("#{HOME}/.postgresql")
at_exit { system("rm", "-r", HOME) }

def file(name, text, perm = 0o600) = "#{HOME}/#{name}".tap { File.write(it, text) && File.chmod(perm, it) }
def show(name, **settings) = PG.connect(**ACCOUNT, **settings) { it.exec("SHOW #{name}").getvalue(0, 0) }
def works?(**settings) = show("port", **settings) == ACCOUNT[:port]
def refused?(reason, **settings) = assert_raises(PG::ConnectionBad, reason) { show("port", **settings) }
def tcp(level, name, **settings) = PG.connect(**ACCOUNT, **settings) { it.socket_io.getsockopt(level, name).int }

def with_environment(variables)
  ENV.update(variables)
  yield
ensure
  variables.each_key { ENV.delete(it) }
end

# What a server with TLS learnt of a client that went on to log in, else nil.
def seen(party = SERVER, tls: {}, **settings)
  facts = nil
  greet = lambda do |peer|
    peer.read(8) && peer.write("S")
    socket = SSL::SSLSocket.new(peer, party.context(verify_mode: SSL::VERIFY_PEER, cert_store: ROOT.store, **tls)).accept
    facts = { name: socket.hostname, client: socket.peer_cert, version: socket.ssl_version } if socket.readpartial(999)
  rescue SSL::SSLError, EOFError, SystemCallError
    nil
  ensure
    peer.close
  end
  with_stalling_server(greet) do |port, peers|
    refused?(//, **{ host: "localhost", hostaddr: "127.0.0.1", port:, sslmode: "require" }.merge(settings))
    peers.pop
  end
  facts
end

ROOTS = { sslrootcert: file("root", ROOT.cert.to_pem), sslmode: "verify-full" }.freeze
IDENTITY = { sslcert: file("cert", CLIENT.cert.to_pem), sslkey: file("key", CLIENT.key.private_to_pem) }.freeze

# For each option: its variable, a value, and what shows that the value took effect. The test is given the option as a
# Hash, which is empty when the variable stands in for it.
HONOURED = {
  host: ["PGHOST", SOCKETS, ->(given) { PG.connect(**ACCOUNT.except(:host), hostaddr: "127.0.0.1", **given, &:host) == SOCKETS }],
  hostaddr: ["PGHOSTADDR", "127.0.0.1", ->(given) { refused?(/to 1 hostaddr/, host: "localhost,localhost", **given) }],
  port: ["PGPORT", "none", ->(given) { refused?(/invalid port number: "none"/, port: nil, **given) }],
  dbname: ["PGDATABASE", "absent", ->(given) { refused?(/"absent" does not exist/, dbname: nil, **given) }],
  user: ["PGUSER", "absent", ->(given) { refused?(/user "absent"/, user: nil, **given) }],
  password: ["PGPASSWORD", ACCOUNT[:password], ->(given) { works?(password: nil, **given) }],
  passfile: ["PGPASSFILE", file("passwords", "*:*:*:*:#{ACCOUNT[:password]}"), ->(given) { works?(password: nil, **given) }],
  service: ["PGSERVICE", "named", ->(given) { file(".pg_service.conf", "[named]\r\napplication_name=x\r\n") && show("application_name", **given) == "x" }],
  options: ["PGOPTIONS", "-c geqo=off", ->(given) { show("geqo", **given) == "off" }],
  application_name: ["PGAPPNAME", "x", ->(given) { show("application_name", **given) == "x" }],
  fallback_application_name: [nil, "x", ->(given) { show("application_name", **given) == "x" }],
  replication: [nil, "database", ->(given) { PG.connect(**ACCOUNT, **given) { |db| db.exec("IDENTIFY_SYSTEM").one? } }],
  connect_timeout: ["PGCONNECT_TIMEOUT", "0.05", ->(given) { with_stalling_server { |port| refused?(/timeout expired/, port:, **given) } }],
  keepalives: [nil, "0", ->(given) { tcp(:SOCKET, :KEEPALIVE, **given) == 0 }],
  keepalives_idle: [nil, "7", ->(given) { tcp(:TCP, :KEEPIDLE, **given) == 7 }],
  keepalives_interval: [nil, "7", ->(given) { tcp(:TCP, :KEEPINTVL, **given) == 7 }],
  keepalives_count: [nil, "7", ->(given) { tcp(:TCP, :KEEPCNT, **given) == 7 }],
  tcp_user_timeout: [nil, "7000", ->(given) { tcp(:TCP, :USER_TIMEOUT, **given) == 7000 }],
  channel_binding: ["PGCHANNELBINDING", "require", ->(given) { works?(**given) && refused?(/channel binding/, sslmode: "disable", **given) }],
  require_auth: ["PGREQUIREAUTH", "!scram-sha-256,!none", ->(given) { refused?(/require_auth/, **given) && works?(require_auth: "md5,scram-sha-256") }],
  requirepeer: ["PGREQUIREPEER", "absent", ->(given) { refused?(/requirepeer specifies "absent"/, host: SOCKETS, **given) }],
  target_session_attrs: ["PGTARGETSESSIONATTRS", "read-write", ->(given) { works?(**given) && refused?(/read-only/, options: "-c default_transaction_read_only=on", **given) }],
  load_balance_hosts: ["PGLOADBALANCEHOSTS", "random", ->(given) { 60.times.any? { PG.connect(**ACCOUNT, host: "127.0.0.1,#{SOCKETS}", **given, &:host) == SOCKETS } }],
  sslmode: ["PGSSLMODE", "disable", ->(given) { !PG.connect(**ACCOUNT, **given, &:ssl_in_use?) }],
  requiressl: ["PGREQUIRESSL", "1", ->(given) { with_stalling_server(->(peer) { peer.write("N") }) { |port| refused?(/SSL was required/, port:, **given) } }],
  sslrootcert: ["PGSSLROOTCERT", ROOTS[:sslrootcert], ->(given) { seen(**given) && !seen(Party.make("localhost"), **given) }],
  sslcrl: ["PGSSLCRL", file("revoked", ROOT.revoke(SERVER).to_pem), ->(given) { !seen(**ROOTS, **given) && seen(ROOT.issue, **ROOTS, **given) }],
  sslcrldir: ["PGSSLCRLDIR", File.dirname(file(format("%08x.r0", ROOT.cert.subject.hash), ROOT.revoke(SERVER).to_pem)),
              ->(given) { !seen(**ROOTS, **given) && seen(ROOT.issue, **ROOTS, **given) }],
  sslcert: ["PGSSLCERT", IDENTITY[:sslcert], ->(given) { seen(**IDENTITY.slice(:sslkey), **given)[:client] == CLIENT.cert }],
  sslkey: ["PGSSLKEY", file("open", CLIENT.key.private_to_pem, 0o644), ->(given) { refused?(/world access/, sslmode: "require", **IDENTITY.slice(:sslcert), **given) }],
  sslpassword: [nil, "word", ->(given) { seen(**IDENTITY, sslkey: file("locked", CLIENT.key.private_to_pem("aes-128-cbc", "word")), **given)[:client] }],
  sslcertmode: ["PGSSLCERTMODE", "disable", ->(given) { seen(**IDENTITY, **given)[:client].nil? }],
  sslsni: ["PGSSLSNI", "0", ->(given) { seen(**given)[:name].nil? && seen(sslsni: "1")[:name] == "localhost" }],
  ssl_min_protocol_version: ["PGSSLMINPROTOCOLVERSION", "TLSv1.3", ->(given) { !seen(tls: { max_version: :TLS1_2 }, **given) }],
  ssl_max_protocol_version: ["PGSSLMAXPROTOCOLVERSION", "tlsv1.2", ->(given) { seen(**given)[:version] == "TLSv1.2" }]
}.freeze

REFUSED = {
  client_encoding: %w[PGCLIENTENCODING LATIN1], sslnegotiation: %w[PGSSLNEGOTIATION direct], sslcompression: %w[PGSSLCOMPRESSION 1],
  sslcertmode: %w[PGSSLCERTMODE require], gssencmode: %w[PGGSSENCMODE require], krbsrvname: %w[PGKRBSRVNAME x], gsslib: %w[PGGSSLIB gssapi],
  gssdelegation: %w[PGGSSDELEGATION 1], min_protocol_version: %w[PGMINPROTOCOLVERSION 3.2], max_protocol_version: %w[PGMAXPROTOCOLVERSION 2.0],
  **%i[sslkeylogfile scram_client_key scram_server_key oauth_issuer oauth_client_id oauth_client_secret oauth_scope unheard_of].to_h { [it, [nil, "x"]] }
}.to_h { |name, (variable, value)| [name, [variable, value, ->(given) { refused?(/#{name}/, **given) }]] }

[*HONOURED, *REFUSED].each do |name, (variable, value, test)|
  check(name) { assert test.call({ name => value }) }
  check(variable) { with_environment(variable => value) { assert test.call({}) } } if variable
end

check "the variables that set a session's parameters" do
  { %w[PGDATESTYLE datestyle] => "SQL, DMY", %w[PGTZ timezone] => "Asia/Tokyo", %w[PGGEQO geqo] => "off" }.each do |(variable, name), value|
    with_environment(variable => value) { assert_equal value, show(name) }
    with_environment(variable => "default") { assert works? }
  end
end

check "where services are found" do
  with_environment("PGSERVICEFILE" => file("services", "[other]\noptions=-c geqo=off\n")) { assert_equal "off", show("geqo", service: "other") }
  with_environment("PGSYSCONFDIR" => File.dirname(file("pg_service.conf", "[system]\nsslmode=odd\n"))) { refused?(/sslmode/, service: "system") }
  with_environment("PGSYSCONFDIR" => HOME) { refused?(/service "absent"/, service: "absent") }
end

check "names are matched as libpq matches them" do
  assert_equal [true, false], %w[*.db.test a*.db.test].map { !!seen(ROOT.issue("subjectAltName" => "DNS:#{it}"), **ROOTS, host: "ab.db.test") }
end

check "the files in the home folder" do
  file(".pgpass", "*:*:*:*:#{ACCOUNT[:password]}")
  assert works?(password: nil)
  file(".postgresql/postgresql.crt", CLIENT.cert.to_pem) && file(".postgresql/postgresql.key", CLIENT.key.private_to_pem)
  assert_equal CLIENT.cert, seen[:client]
  file(".postgresql/root.crt", ROOT.cert.to_pem)
  assert seen && !seen(Party.make("localhost"))
  file(".postgresql/root.crl", ROOT.revoke(SERVER).to_pem)
  assert !seen
end
