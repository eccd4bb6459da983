require_relative "../check"
require_relative "fixtures/server"

module Mirror
  def self.call(env)
    [200, {}, [Marshal.dump(env.reject { |name, _| name.include?(".") }.merge(body: env["rack.input"].read))]]
  end
end

def seen(response) = Marshal.load(response.body)
def post(fields, body) = "POST / HTTP/1.1\r\nHost: test\r\n#{fields}\r\n\r\n#{body}"
def chunked(body) = post("Transfer-Encoding: chunked", body)

serving(Mirror) do |server|
  check "the environment describes the request" do
    fields = "Host: example.test:81\r\nX-A: 1\r\nx-a: é\r\nX_A: forged\r\nCookie: a=1\r\nCookie: b=2\r\nContent-Type: t/t\r\n"
    expected = {
      "REQUEST_METHOD" => "GET", "SCRIPT_NAME" => "", "PATH_INFO" => "/a%20b", "QUERY_STRING" => "q=?", "REQUEST_URI" => "/a%20b?q=?",
      "SERVER_NAME" => "example.test", "SERVER_PORT" => "81", "SERVER_PROTOCOL" => "HTTP/1.1", "REMOTE_ADDR" => "127.0.0.1",
      "HTTP_HOST" => "example.test:81", "HTTP_X_A" => "1, é".b, "HTTP_COOKIE" => "a=1; b=2", "CONTENT_TYPE" => "t/t", body: ""
    }
    assert_equal expected, seen(server.ask("GET /a%20b?q=? HTTP/1.1\r\n#{fields}\r\n"))
  end

  check "the host comes from an absolute target, or else from the listener" do
    place = ->(response) { seen(response).values_at("SERVER_NAME", "SERVER_PORT", "PATH_INFO", "QUERY_STRING") }
    assert_equal ["[::1]", "80", "/", "q"], place.call(server.get("http://[::1]?q"))
    assert_equal ["127.0.0.1", server.port.to_s, "/", ""], place.call(server.ask("GET / HTTP/1.0\r\n\r\n"))
  end

  check "requests are answered in order, however their bytes are cut" do
    stream = "#{post("Content-Length: 3", "one")}\r\n#{chunked("2;a=b\r\ntw\r\n1\r\no\r\n0\r\nX: y\r\n\r\n")}#{post("X: y", "")}"
    random = Random.new(1)
    client = server.connect
    6.times do |round|
      cuts = [0, *Array.new(round * 4) { random.rand(stream.size) }.sort, stream.size]
      first = client.ask(*cuts.each_cons(2).map { |from, to| stream[from...to] })
      bodies = [first, client.response, client.response].map { seen(it).values_at(:body, "CONTENT_LENGTH") }
      assert_equal [%w[one 3], %w[two 3], ["", nil]], bodies
    end
    client.close
  end

  check "a large body arrives whole, after 100 Continue" do
    body = Random.new(2).bytes(600_000)
    client = server.connect
    assert_equal 100, client.ask(post("Content-Length: 600000\r\nExpect: 100-continue", ""), head_only: true).status
    assert seen(client.ask(body))[:body] == body
    client.close
  end

  {
    post("Content-Length: 1\r\nTransfer-Encoding: chunked", "0\r\n\r\n") => 400,
    post("Content-Length: 1\r\nContent-Length: 1", "a") => 400,
    post("Content-Length: +1", "a") => 400,
    post("Content-Length: 1, 1", "a") => 400,
    post("Content-Length : 1", "a") => 400,
    post("Transfer-Encoding: chunked, gzip", "") => 400,
    post("Transfer-Encoding: chunked, chunked", "") => 400,
    post("Transfer-Encoding: gzip, chunked", "") => 501,
    post("X: a\r\n folded", "") => 400,
    post("X: a\nContent-Length: 1", "a") => 400,
    post("Host: other", "") => 400,
    post("Expect: more", "") => 417,
    chunked("\r\n\r\n") => 400,
    chunked("1\na\r\n0\r\n\r\n") => 400,
    chunked("1\r\nab\r\n0\r\n\r\n") => 400,
    chunked("0\r\nGET / HTTP/1.1\r\n\r\n") => 400,
    "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n" => 400,
    "GET / HTTP/1.1\r\n\r\n" => 400,
    "GET / HTTP/1.1\r\nHost: a/b\r\n\r\n" => 400,
    "GET a HTTP/1.1\r\nHost: a\r\n\r\n" => 400,
    "GET / HTTP/2.0\r\n\r\n" => 505,
    "CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n" => 501,
    "\x16\x03\x01" => 400
  }.each do |request, status|
    check "#{request.inspect} is refused, and nothing after it is read" do
      client = server.connect
      assert_equal [status, ""], [client.ask("#{request}GET / HTTP/1.1\r\nHost: a\r\n\r\n").status, client.read]
      client.close
    end
  end

  check "a body that is cut short never reaches the app" do
    client = server.connect
    client.write(post("Content-Length: 9", "short"))
    client.close_write
    assert_equal 400, client.response.status
    client.close
  end
end
