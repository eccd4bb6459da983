require_relative "../certificates"

SSLError = OpenSSL::SSL::SSLError

# Answers with the request's body, or else with who the client is.
ECHO = lambda do |socket|
  head = socket.gets("\r\n\r\n") or next
  body = head[/^content-length: (\d+)/i] ? socket.read(Integer($1)) : "#{socket.hostname} #{socket.peer_cert&.subject}"
  socket.write("HTTP/1.1 200 OK\r\nContent-Length: #{body.bytesize}\r\n\r\n", body)
end

def curl(port, *options, host: "localhost", **settings)
  command = ["curl", "-q", "-s", "--noproxy", "*", "--cacert", path("root.pem"), "--resolve", "#{host}:#{port}:127.0.0.1", "-H", "Expect:"]
  output, status = Open3.capture2(*command, *options, "https://#{host}:#{port}/", binmode: true, **settings)
  output if status.success?
end

check "curl talks to it in both versions" do
  body = Random.new(1).bytes(1_000_000)
  with_tls_server(ECHO) do |port|
    %w[1.2 1.3].each { assert body == curl(port, "--tls-max", _1, "--data-binary", "@-", stdin_data: body) }
  end
end

check "it outlives a client that speaks no TLS, or distrusts it" do
  with_tls_server(ECHO) do |port, failures|
    TCPSocket.open("127.0.0.1", port) { _1.write("GET / HTTP/1.1\r\n\r\n") && failures.pop }
    assert_equal nil, curl(port, host: "other.localhost")
    assert_equal "localhost ", curl(port)
  end
end

check "the client's name for it picks the certificate" do
  make_certificate("other", extension: "subjectAltName=DNS:other.localhost")
  other = context(**identity("other"))
  choose = proc { |_, name| other if name == "other.localhost" }
  with_tls_server(ECHO, context(servername_cb: choose, **identity("good"))) do |port|
    %w[localhost other.localhost].each { assert_equal "#{_1} ", curl(port, host: _1) }
  end
end

check "it can demand a client's certificate" do
  make_certificate("stranger", issuer: nil)
  mode = OpenSSL::SSL::VERIFY_PEER | OpenSSL::SSL::VERIFY_FAIL_IF_NO_PEER_CERT
  as = ->(name) { ["--cert", path("#{name}.pem"), "--key", path("#{name}.key")] }
  [nil, ->(is_good, _) { is_good }].each do |verify_callback|
    with_tls_server(ECHO, trusting(verify_mode: mode, verify_callback:, **identity("good"))) do |port|
      assert_equal ["localhost /O=Tests/CN=good", nil, nil], [as.call("good"), as.call("stranger"), []].map { curl(port, *_1) }
    end
  end
end

check "reading in IO's ways" do
  with_tls_server(->(socket) { socket.write("one\r\ntwo--three") && socket.puts("é", 5) }) do |port|
    socket = dial(port)
    assert_equal ["one", "two--", "th", "r"], [socket.gets(chomp: true), socket.gets("--"), socket.read(2), socket.getc]
    assert_equal [["eeé\n".b, "5\n"], true, nil, ""], [socket.readlines, socket.eof?, socket.read(1), socket.read]
    assert_raises(EOFError) { socket.readpartial(1) }
  end
end

check "a stream that is cut short is not taken for a whole one" do
  with_tls_server(->(socket) { socket.write("half") && socket.io.close }) do |port|
    assert_raises(SSLError, /unexpected eof/) { dial(port).read }
  end
end

check "nonblocking calls lose and repeat nothing, and select sees every record" do
  text = Random.new(2).bytes(6_000_000)
  start = Queue.new
  serve = ->(socket) { start.pop && socket.write(socket.read(text.size) == text ? "same" : "other", "!") && socket.read }
  with_tls_server(serve) do |port|
    socket = dial(port)
    assert_equal :wait_readable, socket.read_nonblock(1, exception: false)
    assert_raises(IO::WaitReadable) { socket.read_nonblock(1) }
    sent = 0
    while sent < text.size
      count = socket.write_nonblock(text.byteslice(sent, 40_000), exception: false)
      count == :wait_writable ? (start << true) && IO.select(nil, [socket]) : sent += count
    end
    start << true
    assert_equal %w[same !], Array.new(2) { IO.select([socket], nil, nil, PATIENCE) && socket.readpartial(100) }
  end
end
