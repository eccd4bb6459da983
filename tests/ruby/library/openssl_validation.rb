# The faults that are expected here are those that CRuby reports with OpenSSL 3.6.
require_relative "../check"
require_relative "fixtures/authority"

ROOT = Party.make("root", **AUTHORITY)
MIDDLE = ROOT.issue("middle", **AUTHORITY)
RSA_ROOT = Party.make("rsa", key: OpenSSL::PKey::RSA.new(2048), **AUTHORITY)

# Each fault and its depth, as a callback that forgives them all sees them. Without one, any fault must end the handshake.
def faults(party, trusted = ROOT, host: "localhost", **settings)
  seen = []
  forgive = ->(ok, context) { ok || !!(seen << [context.error, context.error_depth]) }
  assert shake_hands(party.context(security_level: 0), trusted.trusting(verify_callback: forgive, **settings), host)
  assert_equal seen.empty?, !!shake_hands(party.context(security_level: 0), trusted.trusting(**settings), host)
  seen.uniq.sort
end

check "a path must lead to a live root, through authorities that may vouch for it" do
  assert_equal [], faults(MIDDLE.issue)
  assert_equal [[2, 1]], faults(MIDDLE.issue, MIDDLE)
  assert_equal [[18, 0]], faults(Party.make("localhost"))
  assert_equal [[10, 1]], Party.make("old", days: -9..-8, **AUTHORITY).then { faults(it.issue, it) }
  assert_equal [[9, 0], [10, 1]], faults(ROOT.issue("old", days: -9..-8, **AUTHORITY).issue(days: 8..9))
  assert_equal [[26, 1], [79, 1]], faults(ROOT.issue("plain").issue)
  assert_equal [[7, 0]], faults(ROOT.issue(signer: MIDDLE.key))
  assert_equal [[25, 2]], faults(ROOT.issue("last", "basicConstraints" => "CA:TRUE,pathlen:0").issue("more", **AUTHORITY).issue)
  assert_equal [[26, 0]], faults(ROOT.issue("extendedKeyUsage" => "clientAuth"))
  assert_equal [[26, 1]], faults(ROOT.issue("mail", "extendedKeyUsage" => "emailProtection", **AUTHORITY).issue)
  assert_equal [[34, 0]], faults(ROOT.issue("1.2.3.4" => "critical,DER:0500"))
  assert_equal [22], faults(MIDDLE.issue("deeper", **AUTHORITY).issue, verify_depth: 0).map(&:first) & [22]
  assert !shake_hands(ROOT.issue("signs", "keyUsage" => "digitalSignature", **AUTHORITY).issue.context, ROOT.trusting)
end

check "a root's own limits hold, and what nothing here can check is refused" do
  shallow = Party.make("shallow", "basicConstraints" => "CA:TRUE,pathlen:0")
  assert_equal [[], [[25, 2]]], [shallow, shallow.issue("middle", **AUTHORITY)].map { faults(it.issue, shallow) }
  { "1.3.6.1.5.5.7.1.14" => "DER:300c300a06082b06010505071501", "1.3.6.1.5.5.7.1.7" => "DER:300c300a0402000130040302000a",
    "crlDistributionPoints" => "DER:30023000" }.each { |type, value| assert !ROOT.store.verify(ROOT.issue(type => value).cert), type }
end

check "a server's self-signed certificate can be trusted, though it may sign no other" do
  own = Party.make("localhost", "keyUsage" => "digitalSignature", "basicConstraints" => "CA:FALSE")
  assert_equal [[], [[18, 0]]], [faults(own, own), faults(own)]
  assert !own.store.verify(Party.make("localhost", "keyUsage" => "digitalSignature").cert)
  assert !own.store.verify(own.issue("localhost", "keyUsage" => "digitalSignature").cert)
end

check "forgiving one fault forgives no other" do
  stranger = Party.make("stranger", **AUTHORITY)
  assert_equal [[10, 0], [20, 0], [21, 0], [62, 0]], faults(stranger.issue("elsewhere", days: -9..-8))
end

check "an issuer's constraints hold for listed names and for the common name" do
  limited = ROOT.issue("limited", "nameConstraints" => "critical,permitted;DNS:example.test", **AUTHORITY)
  assert_equal [], faults(limited.issue("a.example.test"), host: "a.example.test")
  assert_equal [[47, 0]], faults(limited.issue("a.other.test"), host: "a.other.test")
  assert_equal [[47, 0]], faults(limited.issue("subjectAltName" => "DNS:localhost"))
end

check "the security level bounds keys and signatures" do
  weak = Party.make("weak", key: OpenSSL::PKey::RSA.new(1024), **AUTHORITY)
  assert_equal [[[67, 1]], []], [2, 1].map { faults(weak.issue, weak, security_level: it) }
  assert_equal [[[68, 0]], []], [1, 0].map { faults(RSA_ROOT.issue(digest: "SHA1"), RSA_ROOT, security_level: it) }
  assert_equal [[67, 1]], faults(RSA_ROOT.issue, RSA_ROOT, ciphers: "DEFAULT:@SECLEVEL=3")
  assert_raises(SSL::SSLError) { RSA_ROOT.context(security_level: 3).setup }
end

check "revocation lists" do
  leaf = ROOT.issue
  with = ->(*lists) { ROOT.store.tap { |store| lists.each { store.add_crl(it) } }.tap { it.flags = X509::V_FLAG_CRL_CHECK } }
  expected = { [ROOT.revoke(MIDDLE)] => [], [ROOT.revoke(leaf)] => [[23, 0]], [] => [[3, 0]], [ROOT.revoke(days: -9..-8)] => [[12, 0]] }
  expected.each { |lists, found| assert_equal found, faults(leaf, cert_store: with.call(*lists)) }
end

check "a callback is shown the path that was built, and each certificate that passes" do
  leaf, seen = MIDDLE.issue, []
  leaf.issuers.unshift(Party.make("unrelated").cert)
  note = ->(ok, context) { ok.tap { seen << [context.error_depth, context.current_cert, context.chain] } }
  assert shake_hands(leaf.context, ROOT.trusting(verify_callback: note))
  path = [leaf, MIDDLE, ROOT].map(&:cert)
  assert_equal [2, 1, 0].map { [it, path[it], path] }, seen
  assert !shake_hands(leaf.context, ROOT.trusting(verify_callback: ->(_, context) { context.error_depth != 1 }))
end

check "which hosts a certificate is for" do
  {
    ["DNS:*.internal", "db.internal"] => true, ["DNS:*.internal", "a.db.internal"] => false, ["DNS:*.internal", "internal"] => false,
    ["DNS:d*b.test", "dab.test"] => true, ["DNS:d*b.test", "db.test"] => false, ["DNS:*", "localhost"] => false,
    ["DNS:a.*.test", "a.b.test"] => false, ["DNS:xn--*.test", "xn--caf-dma.test"] => false, ["DNS:Upper.TEST", "upper.test"] => true,
    ["IP:127.0.0.1", "127.0.0.1"] => true, ["IP:::1", "0:0::1"] => true, ["IP:127.0.0.1", "localhost"] => false, ["email:a@b", "localhost"] => true
  }.each do |(names, host), expected|
    assert_equal [names, host, expected], [names, host, SSL.verify_certificate_identity(ROOT.issue("subjectAltName" => names).cert, host)]
  end
  assert_equal [], faults(ROOT.issue("*.internal"), host: "db.internal")
end

check "each kind of key and signature" do
  [OpenSSL::PKey::EC.generate("secp521r1"), RSA_ROOT.key, OpenSSL::PKey.generate_key("ED25519")].each do |key|
    digest = ("SHA512" unless key.oid == "ED25519")
    root = Party.make("root", key:, digest:, **AUTHORITY)
    assert_equal [], faults(root.issue(key:, digest:), root)
  end
end

check "a server trusts only the authorities that it is given, whichever context it chooses" do
  demand = { verify_mode: SSL::VERIFY_PEER | SSL::VERIFY_FAIL_IF_NO_PEER_CERT }
  server, client = ROOT.issue, ROOT.issue("client").context(cert_store: ROOT.store)
  switching = ->(**settings) { server.context(**demand, cert_store: ROOT.store, servername_cb: proc { server.context(**settings) }) }
  assert shake_hands(server.context(**demand, cert_store: ROOT.store), client)
  assert !shake_hands(server.context(**demand), client)
  assert shake_hands(switching.call(cert_store: ROOT.store), client)
  assert !shake_hands(switching.call(cert_store: ROOT.store), ROOT.trusting)
  assert !shake_hands(switching.call(cert_store: RSA_ROOT.store), client)
  assert !shake_hands(server.context(min_version: :TLS1_3, servername_cb: proc { server.context }), ROOT.trusting(max_version: :TLS1_2))
end

check "a store has a time, a purpose and flags, and reports its path" do
  leaf = MIDDLE.issue("extendedKeyUsage" => "clientAuth")
  outcome = ->(store, **settings) { store.tap { settings.each { store.public_send(:"#{_1}=", _2) } }.then { [it.verify(leaf.cert, leaf.issuers), it.error] } }
  assert_equal [[true, 0], [false, 10], [false, 26]],
               [{}, { time: Time.now + 1e6 }, { purpose: X509::PURPOSE_SSL_SERVER }].map { outcome.call(ROOT.store, **it) }
  assert_equal [true, 0], outcome.call(MIDDLE.store, flags: X509::V_FLAG_PARTIAL_CHAIN)
  assert_equal [leaf, MIDDLE, ROOT].map(&:cert), ROOT.store.tap(&outcome).chain
end
