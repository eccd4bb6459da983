require_relative "../check"
require_relative "fixtures/server"
require "json"
require "openssl"
require "tmpdir"

FOLDER = Dir.mktmpdir
at_exit { Dir.each_child(FOLDER) { File.delete(path(it)) }.then { Dir.rmdir(FOLDER) } }
def path(name) = File.join(FOLDER, name)

CONTENT = Random.new(3).bytes(1000) * 6000
File.binwrite(path("content"), CONTENT)

# It can be sent only by its path.
FileBody = Struct.new(:to_path) do
  def each = yield("read")
end

module Site
  def self.call(env)
    case env["PATH_INFO"]
    when "/file" then [200, {}, FileBody.new(path(env["QUERY_STRING"]))]
    when "/large" then [200, {}, [CONTENT]]
    when "/echo" then [200, {}, [env["rack.input"].read]]
    when "/raw" then [200, { "rack.hijack" => ->(socket) { IO.copy_stream(socket, socket, 100_000).then { socket.close } } }, []]
    else [200, {}, [env.values_at("rack.url_scheme", "SERVER_PORT", "REMOTE_ADDR").join(" ")]]
    end
  end
end

def free_port = TCPServer.open("127.0.0.1", 0) { it.addr[1] }

def write_identity
  key = OpenSSL::PKey::EC.generate("prime256v1")
  certificate = OpenSSL::X509::Certificate.new
  certificate.subject = certificate.issuer = OpenSSL::X509::Name.parse("/CN=localhost")
  certificate.version, certificate.public_key = 2, key
  certificate.not_before, certificate.not_after = Time.now - 60, Time.now + 3600
  File.write(path("cert.pem"), certificate.sign(key, "SHA256").to_pem)
  File.write(path("key.pem"), key.private_to_pem)
  { tls_cert: path("cert.pem"), tls_key: path("key.pem") }
end

serving(Site, threads: 1, access_log: path("log")) do |server|
  check "each response is logged, with a client's text escaped" do
    server.get('/a"b')
    eventually { File.size(path("log")) > 0 }
    server.ask("\e[2J\r\n\r\n")
    lines = eventually { File.readlines(path("log")).then { it if it.size == 2 } }
    pattern = %r{\A127\.0\.0\.1 - - \[\d\d/\w{3}/[\d:]{13} \+0000\] (.*) \d+\.\d{4}\n\z}
    assert_equal ['"GET /a\"b HTTP/1.1" 200 17', '"\x1b[2J" 400 12'], lines.map { it[pattern, 1] }
  end

  check "a file is sent by its path, if it has one" do
    client = server.connect
    assert client.get("/file?content").body == CONTENT
    assert_equal "6000000", client.ask("HEAD /file?content HTTP/1.1\r\nHost: a\r\n\r\n", head_only: true).fields["content-length"]
    assert_equal "read", client.get("/file?absent").body
    client.close
  end

  check "clients that are slow to send or to read hold no thread" do
    readers = %w[/large /file?content].map { server.connect << "GET #{it} HTTP/1.1\r\nHost: a\r\n\r\n" }.each(&:wait_readable)
    sender = server.connect << "PUT /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\na"
    assert_equal [200, "ab"], [server.get("/").status, sender.ask("b").body]
    assert readers.all? { it.response.body == CONTENT }
    [sender, *readers].each(&:close)
  end
end

check "a Unix socket takes an abandoned path, but not one in use, and is removed" do
  UNIXServer.new(path("socket")).close
  serving(Site, socket: path("socket")) do |server|
    assert_equal "http 80 127.0.0.1", UNIXSocket.open(server.port) { it.extend(Asking).get("/").body }
    assert_raises(Errno::EADDRINUSE) { Rutile::HTTP.serve(socket: path("socket")) { Site } }
    assert File.exist?(path("socket"))
  end
  assert !File.exist?(path("socket"))
end

check "statistics have a port of their own" do
  serving(Site, stats_port: (port = free_port)) do |server|
    server.get("/")
    statistics = JSON.parse(Client.open("127.0.0.1", port) { it.get("/").body })
    assert_equal [0, 1, 0], [statistics["queued"], *statistics["workers"].first.values_at("requests", "restarts")]
  end
  assert_equal nil, Rutile::HTTP.stats
end

identity = write_identity
serving(Site, **identity) do |server|
  context = OpenSSL::SSL::SSLContext.new.tap { it.ca_file = path("cert.pem") }
  dial = -> { OpenSSL::SSL::SSLSocket.new(server.connect, context, sync_close: true).tap { it.hostname = "localhost" }.connect.extend(Asking) }
  sample = CONTENT[0, 100_000]

  check "TLS carries bodies and files" do
    client = dial.call
    File.binwrite(path("sample"), sample)
    assert_equal "https 443 127.0.0.1", client.get("/").body
    assert client.ask("PUT /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 100000\r\n\r\n#{sample}").body == sample
    assert client.get("/file?sample").body == sample
    client.close
  end

  check "a hijacked TLS connection is a plain socket to the app" do
    client = dial.call
    client.ask("GET /raw HTTP/1.1\r\nHost: a\r\n\r\n", head_only: true)
    assert (client << sample).read == sample
    client.close
  end

  check "a client that speaks no TLS gets no page" do
    assert !(server.connect << "GET / HTTP/1.1\r\nHost: a\r\n\r\n").read.include?("HTTP")
  end
end

check "a certificate and a key must fit" do
  assert_raises(ArgumentError, /together/) { Rutile::HTTP.serve(port: 0, **identity.slice(:tls_key)) { Site } }
  assert_raises(ArgumentError, /tls_cert holds no/) { Rutile::HTTP.serve(port: 0, **identity, tls_cert: path("key.pem")) { Site } }
  File.write(path("key.pem"), OpenSSL::PKey::EC.generate("prime256v1").private_to_pem)
  assert_raises(ArgumentError, /cannot be used/) { Rutile::HTTP.serve(port: 0, **identity) { Site } }
end
