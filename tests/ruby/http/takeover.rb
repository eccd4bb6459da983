require_relative "../check"
require_relative "fixtures/server"

class Taker
  def initialize(endings) = @endings = endings

  def call(env)
    env["rack.response_finished"].push(note(:last), ->(*) { raise "careless" }, note(:first)) if env["QUERY_STRING"] == "note"
    case env["PATH_INFO"]
    when "/full" then (Fiber[:user] = "someone") && shout(env["rack.hijack"].call) || [200, {}, ["ignored"]]
    when "/partial" then [200, { "x" => "y", "rack.hijack" => method(:shout) }, nil]
    when "/upgrade" then [101, { "rack.protocol" => env["QUERY_STRING"] }, method(:shout)]
    when "/offers" then [200, {}, [env["rack.protocol"].inspect]]
    when "/hints" then env["rack.early_hints"].call("link" => %w[a b]).then { [200, {}, ["page"]] }
    when "/keep" then [200, {}, ->(stream) { @stream = stream }]
    when "/push" then [200, {}, [push(env["QUERY_STRING"])]]
    when "/stale" then [200, {}, [(@hijack.call rescue $!.class.name)]]
    when "/raise" then raise KeyError
    else [200, {}, ["plain#{Fiber[:user]}"]].tap { @hijack = env["rack.hijack"] }
    end
  end

  def note(name) = ->(_env, status, _headers, error) { @endings << [name, status, error&.class] }
  def shout(socket) = socket.write(socket.gets.upcase).then { socket.close }

  def push(text)
    text.empty? ? @stream.close : @stream.write(text)
    "done"
  rescue IOError, SystemCallError => error
    error.class.name
  end
end

def opening(server, target, fields = "") = server.connect << "GET #{target} HTTP/1.1\r\nHost: a\r\n#{fields}\r\n"
UPGRADE = "Connection: keep-alive, Upgrade\r\nUpgrade: one, two\r\n".freeze

endings = Channel.new(4)
serving(Taker, endings, threads: 1, idle_timeout: Float::INFINITY) do |server|
  check "a full hijack gets the socket with what was sent ahead, and holds no thread" do
    client = server.connect << "GET /full HTTP/1.1\r\nHost: a\r\n\r\nhel"
    assert_equal "plain", server.get("/").body
    assert_equal "HELLO\n", (client << "lo\n").read
  end

  check "a partial hijack gets the socket after the head" do
    client = opening(server, "/partial")
    assert_equal({ "x" => "y", "connection" => "close" }, client.response(head_only: true).fields.except("date"))
    assert_equal "HI\n", (client << "hi\n").read
  end

  check "a protocol must be one that the client offers" do
    assert_equal ['["one", "two"]', "nil"], [UPGRADE, "Upgrade: one\r\n"].map { server.get("/offers", it).body }
    assert_equal 500, server.get("/upgrade?three", UPGRADE).status
    client = opening(server, "/upgrade?two", UPGRADE)
    response = client.response(head_only: true)
    assert_equal [101, { "upgrade" => "two", "connection" => "upgrade" }], [response.status, response.fields.except("date")]
    assert_equal "HI\n", (client << "hi\n").read
  end

  check "a request that has ended cannot take the connection" do
    client = server.connect
    assert_equal %w[plain Errno::EPIPE], %w[/ /stale].map { client.get(it).body }
    client.close
  end

  check "early hints come first, but not over HTTP/1.0" do
    client = opening(server, "/hints")
    assert_equal [103, { "link" => "a\nb" }], client.response(head_only: true).to_h.values_at(:status, :fields)
    assert_equal %w[page page], [client.response.body, server.ask("GET /hints HTTP/1.0\r\n\r\n").body]
    client.close
  end

  check "a stream is open until it is closed, and holds no thread" do
    client = opening(server, "/keep?note")
    client.response(head_only: true)
    assert_equal %w[done later], [server.get("/push?later").body, client.chunk]
    assert_equal nil, endings.receive(timeout: 0)
    assert_equal ["done", nil], [server.get("/push").body, client.chunk]
    assert_equal [[:first, 200, nil], [:last, 200, nil]], Array.new(2) { endings.receive }
    assert_equal %w[IOError plain], [server.get("/push?more").body, client.get("/").body]
    client.close
  end

  check "callbacks hear of an error, and of a client that has gone" do
    server.get("/raise?note")
    assert_equal [[:first, nil, KeyError], [:last, nil, KeyError]], Array.new(2) { endings.receive }
    opening(server, "/keep?note").tap { it.response(head_only: true) }.close
    eventually { server.get("/push?more").body != "done" }
    assert_equal [[:first, 200, Errno::EPIPE], [:last, 200, Errno::EPIPE]], Array.new(2) { endings.receive }
  end
end

check "hints can be turned off" do
  serving(Taker, endings, early_hints: false) { |server| assert_equal 500, server.get("/hints").status }
end
