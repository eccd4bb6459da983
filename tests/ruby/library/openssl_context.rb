# Each setting of the gem's SSLContext is honoured, refused by name, or has nothing to act on.
require_relative "../check"
require_relative "fixtures/authority"
require "open3"
require "rbconfig"
require "timeout"
require "tmpdir"

ROOT = Party.make("root", **AUTHORITY)
SERVER = ROOT.issue
CLIENT = ROOT.issue("client")
DEMAND = { verify_mode: SSL::VERIFY_PEER | SSL::VERIFY_FAIL_IF_NO_PEER_CERT, cert_store: ROOT.store }.freeze

def talk(server: {}, host: "localhost", **client) = shake_hands(SERVER.context(**server), ROOT.trusting(**client), host)
def suite(**settings) = talk(**settings)[0].cipher[0]

def with_root_in(name)
  Dir.mktmpdir { |folder| File.write("#{folder}/#{name}", ROOT.cert.to_pem) && yield(folder) }
end

HONOURED = {
  %i[cert key verify_mode cert_store] => -> { talk(server: DEMAND, cert: CLIENT.cert, key: CLIENT.key) && !talk(server: DEMAND) },
  %i[extra_chain_cert] => -> { talk(server: { extra_chain_cert: [CLIENT.cert] })[0].peer_cert_chain == [SERVER.cert, CLIENT.cert] },
  %i[ca_file] => -> { with_root_in("root") { talk(cert_store: nil, ca_file: "#{it}/root") } },
  %i[ca_path] => -> { with_root_in(format("%08x.0", ROOT.cert.subject.hash)) { talk(cert_store: nil, ca_path: it) } },
  %i[verify_hostname] => -> { talk(host: "other", verify_hostname: false) && !talk(host: "other") },
  %i[verify_callback] => -> { !talk(verify_callback: proc { false }) },
  %i[verify_depth] => -> { !shake_hands(ROOT.issue("middle", **AUTHORITY).issue.context, ROOT.trusting(verify_depth: 0)) },
  %i[security_level] => -> { !talk(security_level: 4) },
  %i[min_version max_version] => -> { !talk(server: { min_version: :TLS1_3 }, max_version: :TLS1_2) },
  %i[ssl_version] => -> { talk(ssl_version: :TLSv1_2)[0].ssl_version == "TLSv1.2" },
  %i[ciphers] => -> { suite(max_version: :TLS1_2, ciphers: "ALL:!SHA256:-CHACHA20:+AES256") == "ECDHE-ECDSA-AES128-GCM-SHA256" },
  %i[ciphersuites] => -> { suite(ciphersuites: "TLS_CHACHA20_POLY1305_SHA256") == "TLS_CHACHA20_POLY1305_SHA256" },
  %i[groups ecdh_curves] => -> { talk(groups: "P-384")[0].group == "secp384r1" && !talk(server: { groups: "X25519" }, ecdh_curves: "P-256") },
  %i[options] => lambda do
    server = { ciphers: "AES128:AES256", options: SSL::OP_CIPHER_SERVER_PREFERENCE | SSL::OP_NO_TLSv1_3 }
    suite(server:) == "ECDHE-ECDSA-AES128-GCM-SHA256"
  end,
  %i[alpn_protocols alpn_select_cb] => -> { talk(server: { alpn_select_cb: :last.to_proc }, alpn_protocols: %w[a b])[0].alpn_protocol == "b" },
  %i[servername_cb] => -> { !talk(server: { servername_cb: proc { CLIENT.context } }) },
  %i[client_ca client_cert_cb] => lambda do
    offer = ->(socket) { [CLIENT.cert, CLIENT.key] if socket.client_ca == [ROOT.cert.subject] }
    talk(server: { **DEMAND, client_ca: [ROOT.cert] }, client_cert_cb: offer)[1].peer_cert == CLIENT.cert
  end,
  %i[keylog_cb] => -> { [].tap { |lines| talk(keylog_cb: proc { |_, line| lines << line }) }.grep(/\ASERVER_TRAFFIC_SECRET_0 \h{64} \h+\z/).one? },
  %i[renegotiation_cb] => -> { [].tap { talk(renegotiation_cb: it.method(:push)) }.one? }
}.freeze
REFUSED = %i[npn_protocols npn_select_cb sigalgs client_sigalgs].freeze
# No session is cached, and no suite takes Diffie-Hellman parameters.
MOOT = %i[session_cache_mode session_cache_size session_get_cb session_id_context session_new_cb session_remove_cb ssl_timeout timeout
          tmp_dh tmp_dh_callback].freeze

HONOURED.each { |names, is_honoured| check(names.join(", ")) { assert is_honoured.call } }

check "the others are refused by name, and there are no more" do
  REFUSED.each { |name| assert_raises(SSL::SSLError, /#{name}/) { tls_context(name => "x") } }
  assert_raises(SSL::SSLError, /SUITEB128/) { tls_context(ciphers: "SUITEB128") }
  assert_raises(SSL::SSLError, /ffdhe2048/) { tls_context(groups: "ffdhe2048") }
  assert_raises(X509::StoreError, /X509_STRICT/) { X509::Store.new.flags = X509::V_FLAG_X509_STRICT }
  assert_equal (HONOURED.keys.flatten + REFUSED + MOOT).sort, SSL::SSLContext.instance_methods(false).grep(/\w=/).map { it[..-2].to_sym }.sort
end

check "the limits in OPENSSL_CONF hold, and what else it asks for is refused" do
  program = "p OpenSSL::SSL::SSLContext.new.then { [it.security_level, it.ciphers.size] }"
  { "CipherString = AES256:@SECLEVEL=3" => /\[3, 5\]/, "SignatureAlgorithms = RSA+SHA256" => /SignatureAlgorithms in OPENSSL_CONF/ }.each do |line, expected|
    Dir.mktmpdir do |folder|
      File.write("#{folder}/conf", "openssl_conf = start\r\n[start]\r\nssl_conf = ssl\r\n[ssl]\r\nsystem_default = limits\r\n[limits]\r\n#{line}\r\n")
      assert expected.match?(Open3.capture2e({ "OPENSSL_CONF" => "#{folder}/conf" }, RbConfig.ruby, "-ropenssl", "-e", program)[0])
    end
  end
end

check "a server with no authority does not fall back on the system's" do
  with_root_in("roots") do |folder|
    ENV["SSL_CERT_FILE"] = "#{folder}/roots"
    Thread::Isolated.new { SSL::SSLContext::DEFAULT_CERT_STORE.verify(CLIENT.cert) }.value.then { assert it }
    assert !talk(server: DEMAND.except(:cert_store), cert: CLIENT.cert, key: CLIENT.key)
  end
end

check "a handshake may be interrupted, or its socket closed, inside a callback" do
  assert_raises(Timeout::Error) { Timeout.timeout(0.05) { talk(verify_callback: proc { sleep }) } }
  socket = nil
  assert_raises(IOError) { talk(renegotiation_cb: proc { socket = it }, verify_callback: proc { socket.io.close || true }) }
end
