require_relative "../check"
require_relative "fixtures/authority"

PKey = OpenSSL::PKey
ASN1 = OpenSSL::ASN1
RSA = PKey::RSA.new(2048)
EC = PKey::EC.generate("prime256v1")
ED25519 = PKey.generate_key("ED25519")

def hex(text) = [text].pack("H*")

check "a signature holds for its own message and key" do
  { RSA => "SHA256", EC => "SHA512", ED25519 => nil }.each do |key, digest|
    signature, public_key = key.sign(digest, "message"), PKey.read(key.public_to_pem)
    assert_equal [true, false], %w[message massage].map { public_key.verify(digest, signature, it) }
    assert_raises(StandardError) { public_key.sign(digest, "message") }
  end
  signature = RSA.sign_pss("SHA256", "message", salt_length: :digest, mgf1_hash: "SHA256")
  assert_equal [true, true, false], [:auto, 32, 20].map { RSA.verify_pss("SHA256", signature, "message", salt_length: it, mgf1_hash: "SHA256") }
  assert_equal RSA.sign("SHA256", "message"), RSA.sign_raw("SHA256", OpenSSL::Digest.digest("SHA256", "message"))
end

check "keys come back from each of their forms" do
  [RSA, EC, ED25519].each do |key|
    forms = [key.private_to_der, key.private_to_pem, key.private_to_pem("aes-256-cbc", "pass\0word"), key.private_to_der("aes-128-cbc", "pass\0word")]
    forms += [key.to_der, key.to_pem.gsub("\n", "\r\n"), key.export(OpenSSL::Cipher.new("aes-128-cbc"), "pass\0word")] unless key == ED25519
    forms.each { assert_equal [key.class, key.private_to_der], PKey.read(it, "pass\0word").then { [it.class, it.private_to_der] } }
    assert_raises(PKey::PKeyError) { PKey.read(forms[2], "wrong") }
  end
  assert_equal RSA.n, PKey::RSA.new(ASN1::Sequence([ASN1::Integer(RSA.n), ASN1::Integer(RSA.e)]).to_der).n
  assert_equal [RSA.n, RSA.to_der], [RSA.p * RSA.q, Marshal.load(Marshal.dump(RSA)).to_der]
  assert_equal ED25519.public_to_der, PKey.new_raw_private_key("ED25519", ED25519.raw_private_key).public_to_der
  assert_raises(PKey::PKeyError) { PKey::RSA.new(EC.to_pem) }
end

check "encryption, and agreeing on a secret" do
  assert_equal "secret", RSA.private_decrypt(RSA.public_key.public_encrypt("secret", PKey::RSA::PKCS1_OAEP_PADDING), PKey::RSA::PKCS1_OAEP_PADDING)
  assert_equal "signed", RSA.public_decrypt(RSA.private_encrypt("signed"))
  field = PKey::DH.new(ASN1::Sequence([ASN1::Integer(OpenSSL::BN.generate_prime(512, false)), ASN1::Integer(2)]).to_der)
  [EC, field, "X25519"].each { |kind| Array.new(2) { PKey.generate_key(kind) }.then { |one, other| assert_equal one.derive(other), other.derive(one) } }
  assert_equal EC.public_key, EC.group.generator.mul(EC.private_key)
  assert_equal EC.public_key, PKey::EC::Point.new(EC.group, EC.public_key.to_octet_string(:compressed))
  assert_raises(PKey::EC::Point::Error) { PKey::EC::Point.new(EC.group, "\4#{"\1" * 64}") }
end

check "certificates, requests, lists and bundles are read back as they were made" do
  root = Party.make("żółw/+", "subjectKeyIdentifier" => "hash", **AUTHORITY)
  leaf = root.issue(key: RSA, "authorityKeyIdentifier" => "keyid", "subjectAltName" => "DNS:a.test,IP:127.0.0.1", "crlDistributionPoints" => "URI:http://a.test/crl")
  cert = X509::Certificate.new(leaf.cert.to_pem)
  assert_equal [leaf.cert, true, false], [cert, cert.verify(root.key), cert.verify(EC)]
  assert_equal ["CN=żółw/\\+", root.cert.subject_key_identifier, ["http://a.test/crl"]], [cert.issuer.to_utf8, cert.authority_key_identifier, cert.crl_uris]
  assert_equal ["subjectAltName", "DNS:a.test, IP Address:127.0.0.1", false], cert.extensions[1].to_a
  assert !cert.tap { it.serial = 99 }.verify(root.key)

  request = X509::Request.new.tap { it.subject, it.public_key = X509::Name.parse_rfc2253("CN=a\\,b,C=PL"), EC }.sign(EC, "SHA256")
  assert_equal ["/C=PL/CN=a,b", true], X509::Request.new(request.to_der).then { [it.subject.to_s, it.verify(it.public_key)] }
  assert_equal [[leaf.cert.serial], true], X509::CRL.new(root.revoke(leaf).to_pem).then { [it.revoked.map(&:serial), it.verify(root.key)] }
  bundle = OpenSSL::PKCS12.new(OpenSSL::PKCS12.create("word", "name", RSA, leaf.cert, [root.cert]).to_der, "word")
  assert_equal [RSA.to_der, leaf.cert, [root.cert]], [bundle.key.to_der, bundle.certificate, bundle.ca_certs]
  assert_raises(OpenSSL::PKCS12::PKCS12Error) { OpenSSL::PKCS12.new(bundle.to_der, "wrong") }
end

check "ASN.1 has one encoding for a value, and refuses broken ones" do
  { ASN1::Integer(-129) => "0202ff7f", ASN1::Integer(128) => "02020080", ASN1::ObjectId("2.999.3") => "0603883703",
    ASN1::Boolean(true, 40, :EXPLICIT) => "bf28030101ff", ASN1::OctetString("a" * 200) => "0481c8#{"61" * 200}",
    ASN1::Sequence([ASN1::Null(nil), ASN1::UTCTime(Time.utc(1950))]) => "30110500170d3530303130313030303030305a" }.each do |node, der|
    assert_equal [hex(der), hex(der)], [node.to_der, ASN1.decode(hex(der)).to_der]
  end
  ["", "0203ff", "02020001", "30800500", "05000500", "0501ff", "3080" * 300].each { |der| assert_raises(ASN1::ASN1Error) { ASN1.decode(hex(der)) } }
end

check "a damaged certificate or key raises its own error, or is read" do
  random = Random.new(5)
  { Party.make("name", "subjectAltName" => "DNS:a", **AUTHORITY).cert.to_der => ->(der) { X509::Certificate.new(der).then { [it.inspect, it.extensions.map(&:to_a), it.public_key] } },
    EC.private_to_der => ->(der) { PKey.read(der, "").public_to_der } }.each do |der, read|
    100.times do
      read.call(der.dup.tap { it.setbyte(random.rand(it.size), random.rand(256)) })
    rescue OpenSSL::OpenSSLError
      next
    end
  end
end

check "big numbers round towards zero" do
  number = OpenSSL::BN.new(-7)
  assert_equal [[-3, -1], -1, -3, 3, 4], [number / 2, number % 2, number >> 1, number.mod_exp(3, 173) + 0, 3.to_bn.mod_inverse(11)].map { Array === it ? it.map(&:to_i) : it.to_i }
  assert_equal ["-07", hex("0000000187"), true, false], [number.to_s(16), number.to_s(0), 65_537.to_bn.prime?, 65_535.to_bn.prime?]
end

check "HKDF follows its definition, and scrypt depends on each cost" do
  extracted = OpenSSL::HMAC.digest("SHA256", "salt", "secret")
  assert_equal OpenSSL::HMAC.digest("SHA256", extracted, "info\1"), OpenSSL::KDF.hkdf("secret", salt: "salt", info: "info", length: 32, hash: "SHA256")
  assert_equal 4, [[4, 1, 1], [8, 1, 1], [4, 2, 1], [4, 1, 2]].map { OpenSSL::KDF.scrypt("a", salt: "b", N: _1, r: _2, p: _3, length: 16) }.uniq.size
  assert_raises(OpenSSL::KDF::KDFError) { OpenSSL::KDF.scrypt("a", salt: "b", N: 3, r: 1, p: 1, length: 16) }
end

check "GCM takes any iv, and streams" do
  seal = ->(direction) { OpenSSL::Cipher.new("aes-256-gcm").public_send(direction).tap { it.iv_len, it.key, it.iv = 16, "k" * 32, "i" * 16 } }
  sealer, opener = seal.call(:encrypt), seal.call(:decrypt)
  secret = sealer.update("in ") + sealer.update("pieces") + sealer.final
  opener.auth_tag = sealer.auth_tag
  assert_equal ["in pieces", ""], [opener.update(secret), opener.final]
end

check "a DSA key needs parameters" do
  assert_raises(OpenSSL::PKey::PKeyError) { OpenSSL::PKey.generate_key("DSA") }
end
