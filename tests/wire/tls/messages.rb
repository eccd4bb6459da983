# Signed and encrypted messages, OCSP and time stamps, exchanged with the `openssl` command in both directions.
require_relative "../certificates"

make_certificate("mail", key: "rsa:2048", extension: "extendedKeyUsage=emailProtection")
make_certificate("responder", extension: "extendedKeyUsage=OCSPSigning")
make_certificate("clock", extension: "extendedKeyUsage=critical,timeStamping")
STORE = OpenSSL::X509::Store.new.add_cert(certificate("root"))
TEXT = "Dear Zoë,\r\npay 10.\r\n".b
PKCS7, OCSP, Timestamp = OpenSSL::PKCS7, OpenSSL::OCSP, OpenSSL::Timestamp
File.binwrite(path("text"), TEXT)

def read(name) = File.binread(path(name))
def write(name, bytes) = File.binwrite(path(name), bytes)
def signing(name) = ["-signer", "#{name}.pem", "-inkey", "#{name}.key"]

check "its signed messages verify, and only unchanged and under a trusted root" do
  [[], %w[-nodetach -stream], %w[-noattr]].each do |options|
    openssl("smime", "-sign", "-in", "text", "-out", "message", *signing("mail"), *options)
    message = PKCS7.read_smime(read("message"))
    assert !message.verify([], OpenSSL::X509::Store.new)
    assert_equal [true, TEXT], [message.verify([], STORE), message.data]
    assert_equal [false, "signature failure"], [message.verify([], STORE, TEXT.sub("10", "99")), message.error_string]
  end
end

check "a certificate for another purpose does not sign mail" do
  assert !PKCS7.sign(*identity("clock").values, TEXT).verify([], STORE)
end

check "it verifies and decrypts ours, and we decrypt its" do
  [["mail", 0], ["good", PKCS7::DETACHED]].each do |name, flags|
    write("message", PKCS7.write_smime(PKCS7.sign(*identity(name).values, TEXT, [], flags)))
    openssl(*%w[smime -verify -in message -CAfile root.pem -out plain])
    assert_equal TEXT, read("plain")
  end
  write("message", PKCS7.write_smime(PKCS7.encrypt([certificate("mail")], TEXT, "aes-256-cbc")))
  openssl(*%w[smime -decrypt -in message -inkey mail.key -out plain])
  assert_equal TEXT, read("plain")
  openssl(*%w[smime -encrypt -aes128 -stream -in text -out message mail.pem])
  assert_equal TEXT, PKCS7.read_smime(read("message")).decrypt(identity("mail")[:key])
end

ID = OCSP::CertificateId.new(certificate("good"), certificate("root"))

def answer(name)
  OCSP::BasicResponse.new.add_status(ID, OCSP::V_CERTSTATUS_REVOKED, OCSP::REVOKED_STATUS_KEYCOMPROMISE, -60, 0, 60, []).sign(*identity(name).values, [])
end

check "only the issuer and its responder may answer for a certificate" do
  assert_equal [true, true, false], %w[root responder good].map { OCSP::BasicResponse.new(answer(it).to_der).verify([], STORE) }
  assert !answer("root").verify([], OpenSSL::X509::Store.new)
  assert !answer("root").add_nonce.verify([], STORE)
end

check "its OCSP responder answers our request, and it accepts our answer" do
  request = OCSP::Request.new.add_certid(ID).add_nonce
  write("request", request.to_der)
  write("index", "V\t491231000000Z\t\t07\tunknown\t/CN=good\n")
  openssl(*%w[ocsp -index index -CA root.pem -rsigner responder.pem -rkey responder.key -resp_key_id -reqin request -respout response])
  basic = OCSP::Response.new(read("response")).basic
  assert_equal [true, 1, OCSP::V_CERTSTATUS_GOOD], [basic.verify([], STORE), request.check_nonce(basic), basic.find_response(ID).cert_status]
  write("response", OCSP::Response.create(OCSP::RESPONSE_STATUS_SUCCESSFUL, answer("responder")).to_der)
  assert openssl(*%w[ocsp -respin response -CAfile root.pem -issuer root.pem -cert good.pem -no_nonce])
end

QUERY = Timestamp::Request.new.tap { it.algorithm, it.message_imprint, it.nonce = "SHA256", OpenSSL::Digest.digest("SHA256", TEXT), 42 }
write("query", QUERY.to_der)

def stamp
  factory = Timestamp::Factory.new
  factory.gen_time, factory.serial_number, factory.allowed_digests, factory.default_policy_id = Time.now, 1, ["SHA256"], "1.2.3"
  factory.create_timestamp(*identity("clock").values.reverse, QUERY)
end

check "time stamps go both ways, and are for one digest only" do
  write("serial", "01\n")
  write("tsa.cnf", "[tsa]\ndefault_tsa=a\n[a]\nserial=serial\nsigner_digest=sha256\ndefault_policy=1.2.3\ndigests=sha256\n" \
                   "accuracy=secs:1,millisecs:500\nclock_precision_digits=3\ntsa_name=yes\n")
  openssl(*%w[ts -reply -config tsa.cnf -queryfile query -out reply], *signing("clock"))
  response = Timestamp::Response.new(read("reply"))
  assert_equal 1.5, response.verify(QUERY, STORE).token_info.accuracy
  assert_raises(Timestamp::TimestampError, /imprint/) { response.verify(QUERY.dup.tap { it.message_imprint = "x" * 32 }, STORE) }
  write("reply", stamp.to_der)
  assert openssl(*%w[ts -verify -in reply -data text -CAfile root.pem])
end

check "a signed key and challenge go both ways" do
  openssl(*%w[spkac -key mail.key -digest sha256 -challenge hello -out spkac])
  spki = OpenSSL::Netscape::SPKI.new(read("spkac").delete_prefix("SPKAC="))
  assert_equal ["hello", true, false], [spki.challenge, spki.verify(spki.public_key), spki.verify(identity("good")[:key])]
  spki.challenge = "again"
  write("spkac", "SPKAC=#{spki.sign(identity("mail")[:key], "SHA256").to_pem}\n")
  assert openssl(*%w[spkac -in spkac -verify])
end

check "a damaged message raises its own error, or reads and is judged" do
  random = Random.new(16)
  {
    PKCS7.sign(*identity("good").values, TEXT) => ->(der) { PKCS7.new(der).verify([], STORE) },
    answer("responder") => ->(der) { OCSP::BasicResponse.new(der).verify([], STORE) },
    stamp => ->(der) { Timestamp::Response.new(der).verify(QUERY, STORE) }
  }.each do |message, judge|
    refusals = Array.new(60) do
      judge.call(message.to_der.tap { it.setbyte(random.rand(it.size), random.rand(256)) })
    rescue OpenSSL::OpenSSLError
      false
    end
    assert refusals.count(false) > 40
  end
end
