require_relative "../certificates"

SSLError = OpenSSL::SSL::SSLError
make_certificate("expired", days: 0)
make_certificate("misnamed", subject: "localhost", extension: "subjectAltName=DNS:other.localhost")

# `s_server -rev` sends each line back reversed.
def assert_talks(socket) = assert_equal("olleh\n", (socket << "hello\n").gets).then { socket.close }

check "each version and kind of key" do
  %w[rsa:2048 ed25519].each { make_certificate(_1[0, 2], key: _1) }
  %w[good rs ed].product(%w[2 3]) do |name, minor|
    with_s_server(name, "-rev", "-tls1_#{minor}") do |port|
      socket = dial(port)
      assert_equal ["TLSv1.#{minor}", certificate(name), 0], [socket.ssl_version, socket.peer_cert, socket.verify_result]
      assert_talks socket
    end
  end
end

check "by default, only the system's roots are trusted" do
  with_s_server("good", "-rev") do |port|
    assert_raises(SSLError, /certificate verify failed \(unable to get local issuer/) { dial(port, context) }
    program = "puts OpenSSL::SSL::SSLSocket.open('localhost', #{port}).connect.peer_cert.subject"
    output, = Open3.capture2({ "SSL_CERT_FILE" => path("root.pem") }, File.readlink("/proc/self/exe"), "-ropenssl", "-e", program)
    assert_equal "/O=Tests/CN=good\n", output
  end
end

check "an expired or misnamed certificate is refused, unless the program says otherwise" do
  eventually("the expiry") { Time.now > certificate("expired").not_after + 1 }
  with_s_server("expired", "-rev") do |port|
    assert_raises(SSLError, /certificate has expired/) { dial(port) }
    assert_raises(SSLError, /unable to get local issuer/) { dial(port, context(ca_file: path("expired.pem"))) }
    assert_raises(SSLError, /certificate has expired/) { dial(port, trusting(verify_callback: ->(is_good, _) { is_good })) }
    assert_talks dial(port, trusting(verify_callback: ->(is_good, evidence) { is_good || evidence.error == OpenSSL::X509::V_ERR_CERT_HAS_EXPIRED }))
    assert_talks dial(port, context(verify_mode: OpenSSL::SSL::VERIFY_NONE))
  end
  with_s_server("misnamed", "-rev") do |port|
    assert_raises(SSLError, /hostname mismatch/) { dial(port) }
    assert_raises(SSLError, /hostname mismatch/) { dial(port, trusting(verify_callback: ->(is_good, _) { is_good })) }
    socket = dial(port, trusting(verify_hostname: false))
    assert_raises(SSLError, /does not match/) { socket.post_connection_check("localhost") }
    assert socket.post_connection_check("other.localhost")
    assert_talks socket
  end
end

check "a self-signed certificate, a common name and an intermediate" do
  with_s_server("root", "-rev") { assert_talks dial(_1) }
  make_certificate("middle", extension: "basicConstraints=critical,CA:TRUE")
  make_certificate("plain", issuer: "middle", subject: "localhost", extension: "basicConstraints=CA:FALSE")
  with_s_server("plain", "-rev") { |port| assert_raises(SSLError, /issuer/) { dial(port) } }
  with_s_server("plain", "-rev", "-cert_chain", "middle.pem") do |port|
    assert_talks dial(port)
    assert_raises(SSLError, /too long/) { dial(port, trusting(verify_depth: 0)) }
  end
  make_certificate("forged", issuer: "good")
  with_s_server("forged", "-rev", "-cert_chain", "good.pem") { |port| assert_raises(SSLError, /verify failed/) { dial(port) } }
end

check "versions, ciphers, protocols and a client's certificate" do
  with_s_server("good", "-rev", "-tls1_2", "-alpn", "h2", "-Verify", "1", "-CAfile", "root.pem") do |port|
    assert_raises(SSLError) { dial(port, trusting(min_version: :TLS1_3, **identity("good"))) }
    assert_raises(SSLError) { dial(port) }
    socket = dial(port, trusting(ciphers: "ECDHE+AESGCM:!AES256", alpn_protocols: %w[x h2], **identity("good")))
    assert_equal %w[ECDHE-ECDSA-AES128-GCM-SHA256 h2], [socket.cipher[0], socket.alpn_protocol]
    assert_talks socket
  end
end

check "Net::HTTP" do
  require "net/http"
  get = ->(port, host, **settings) { Net::HTTP.start(host, port, nil, use_ssl: true, **settings) { _1.get("/page").body } }
  File.write(path("page"), page = "line\n" * 50_000)
  with_s_server("good", "-WWW") do |port|
    assert page == get.call(port, "localhost", ca_file: path("root.pem"))
    assert_raises(SSLError, /verify failed/) { get.call(port, "localhost") }
    assert_raises(SSLError, /match/) { get.call(port, "127.0.0.1", ca_file: path("root.pem")) }
  end
  with_stalling_server { |port| assert_raises(Net::OpenTimeout) { get.call(port, "localhost", open_timeout: 0.05) } }
end

check "certificates and keys as people save them" do
  saved = ->(name) { "\uFEFF#{File.read(path(name)).gsub("\n", "\r\n")}" }
  good = OpenSSL::X509::Certificate.new(saved.call("good.pem"))
  assert_equal [File.read(path("good.pem")), good], [good.to_pem, OpenSSL::X509::Certificate.new(good.to_der)]
  assert_equal ["CN=root,O=Tests", 7, 2 * 86_400.0], [good.issuer.to_utf8, good.serial.to_i, good.not_after - good.not_before]
  assert good.check_private_key(OpenSSL::PKey::EC.new(saved.call("good.key")))
  store = OpenSSL::X509::Store.new.add_cert(certificate("root"))
  assert_equal [true, false, "certificate has expired"], [store.verify(good), store.verify(certificate("expired")), store.error_string]
  assert_raises(OpenSSL::X509::CertificateError) { OpenSSL::X509::Certificate.new(good.to_der[0, 99]) }
  assert_raises(OpenSSL::PKey::PKeyError) { OpenSSL::PKey.read("") }
  assert_raises(SSLError, /do not match/) { context(**identity("root"), cert: good).setup }
end
