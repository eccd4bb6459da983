require_relative "../../ruby/check"
require_relative "../../ruby/http/fixtures/server"
require "rack"
require "rack/lint"

# Lint turns any breach of the specification, by the server or by the app, into an exception and so into a 500.
class Linted
  TEXT = { "content-type" => "text/plain" }.freeze

  def call(env) = Rack::Lint.new(method(:answer)).call(env)

  def answer(env)
    input = env["rack.input"]
    case env["PATH_INFO"]
    when "/read" then [200, TEXT.dup, [input.read(2).to_s, input.gets.to_s, input.read]]
    when "/each" then [200, TEXT.dup, input.to_enum]
    when "/form" then [200, TEXT.dup, [Rack::Request.new(env).params.values.join]]
    when "/empty" then [204, {}, []]
    when "/stream" then [200, TEXT.dup, ->(stream) { (stream << stream.read).close }]
    when "/breach" then [200, { "status" => "200" }, []]
    else [200, TEXT.dup, env["REQUEST_METHOD"] == "HEAD" ? [] : [env["REQUEST_METHOD"]]]
    end
  end
end

def post(path, body, more = "") = "POST #{path} HTTP/1.1\r\nHost: test:80\r\n#{more}Content-Length: #{body.bytesize}\r\n\r\n#{body}"

long = "line\n" * 60_000
exchanges = {
  "GET /?a=%C3%A9 HTTP/1.1\r\nHost: test\r\nCookie: a=1\r\nCookie: b=2\r\nX-Name: é\r\n\r\n" => [200, "GET"],
  "GET / HTTP/1.0\r\n\r\n" => [200, "GET"],
  "GET http://test/far HTTP/1.1\r\nHost: [::1]:80\r\n\r\n" => [200, "GET"],
  "GET /read HTTP/1.1\r\nHost: test\r\n\r\n" => [200, ""],
  "POST /read HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n" => [200, "abc"],
  post("/read", "one\ntwo\n") => [200, "one\ntwo\n"],
  post("/read", long) => [200, long],
  post("/each", "one\ntwo\n") => [200, "one\ntwo\n"],
  post("/form?a=1", "b=2", "Content-Type: application/x-www-form-urlencoded\r\n") => [200, "12"],
  post("/breach", "") => [500, "Internal Server Error\n"]
}
if Rack.release.to_i >= 3
  exchanges[post("/stream", "echo")] = [200, "echo"]
  exchanges["OPTIONS * HTTP/1.1\r\nHost: test\r\n\r\n"] = [200, "OPTIONS"]
end

serving(Linted) do |server|
  exchanges.each do |request, expected|
    check "Lint of Rack #{Rack.release} judges #{request.lines.first.chomp}" do
      assert_equal expected, server.ask(request).to_h.values_at(:status, :body)
    end
  end

  check "Lint accepts responses with no body" do
    requests = ["HEAD /", "GET /empty"].map { "#{_1} HTTP/1.1\r\nHost: test\r\n\r\n" }
    assert_equal [200, 204], requests.map { server.ask(_1, head_only: true).status }
  end
end
