require_relative "../check"
require_relative "fixtures/server"

class Sizes
  def initialize(endings = nil) = @endings = endings

  def call(env)
    return [200, {}, [env["rack.input"].read.size.to_s]] unless env["PATH_INFO"] == "/endless"

    [200, {}, self]
  end

  def each = loop { yield "a" * 60_000 }
  def close = @endings << :closed
end

def post(fields, body) = "POST / HTTP/1.1\r\nHost: a\r\n#{fields}\r\n\r\n#{body}"

serving(Sizes, max_header_size: 2000, max_body_size: 10) do |server|
  check "a head may be as large as the limit" do
    room = 2000 - post("X: ", "").size
    assert_equal [200, 431], [room, room + 1].map { server.ask(post("X: #{"a" * it}", "")).status }
    assert_equal [200, 431], [127, 128].map { server.ask(post((["X: a"] * it).join("\r\n"), "")).status }
    assert_equal 414, server.get("/#{"a" * 2000}").status
  end

  check "a body may be as large as the limit" do
    assert_equal [200, 413, 413], [10, 11, 10**30].map { server.ask(post("Content-Length: #{it}", "a" * 10)).status }
    chunked = ->(text) { server.ask(post("Transfer-Encoding: chunked", text)).status }
    assert_equal [200, 413], [5, 6].map { chunked.call("5\r\naaaaa\r\n#{it}\r\n#{"a" * it}\r\n0\r\n\r\n") }
    assert_equal [413, 431], ["1;#{"a" * 3000}", "0\r\nX: #{"a" * 3000}"].map(&chunked)
    assert_equal 413, server.ask(post("Content-Length: 500000", "a" * 500_000)).status
  end
end

serving(Sizes, max_connections: 2, workers: 2) do |server|
  check "one connection too many gets 503, until another closes" do
    clients = Array.new(2) { server.connect.tap { it.get("/") } }
    assert_equal [503, "1"], server.get("/").then { [it.status, it.fields["retry-after"]] }
    clients.each(&:close)
    assert_equal 200, Enumerator.produce { sleep(0.01) && server.get("/").status }.lazy.take(3000).find { it != 503 }
  end
end

serving(Sizes, header_timeout: 0.2) do |server|
  check "a head must arrive in time, however steadily it trickles" do
    client = server.connect << "GET / HTTP/1.1\r\nX: "
    client << "a" until client.wait_readable(0.02)
    assert_equal [408, 408], [client.response.status, server.ask.status]
    client.close
  end
end

endings = Channel.new(1)
serving(Sizes, endings, transfer_timeout: 0.2, idle_timeout: 0.2) do |server|
  check "a body must keep up the least rate" do
    client = server.connect << post("Content-Length: 100000", "")
    client << "a" until client.wait_readable(0.02)
    assert_equal 408, client.response.status
    client.close
  end

  check "an idle connection is closed" do
    client = server.connect
    assert_equal [200, ""], [client.get("/").status, client.read]
    client.close
  end

  check "a client that does not read is dropped, and the body is closed" do
    client = server.connect << "GET /endless HTTP/1.1\r\nHost: a\r\n\r\n"
    assert_equal :closed, endings.receive
    assert_raises(Errno::ECONNRESET) { client.read }
    client.close
  end
end

check "bad options are refused at once" do
  [{ workers: 0 }, { workers: 1 << 50 }, { threads: "5" }, { max_body_size: nil }, { idle_timeout: -1 }, { idle_timeout: Float::NAN }, { max_size: 1 }].each do |options|
    assert_raises(ArgumentError, /#{options.keys.first}/) { Rutile::HTTP.serve(port: 0, **options) { Sizes.new } }
  end
end
