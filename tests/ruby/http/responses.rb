require_relative "../check"
require_relative "fixtures/server"

Listed = Struct.new(:to_ary) do
  def each(&) = to_ary.each(&)
end

class Answers
  def initialize(steps) = @steps = steps

  def call(env)
    case env["PATH_INFO"]
    when "/plain" then [201, { "x-many" => %w[a b], "set-cookie" => "a=1\nb=2", "rack.own" => self }, ["é", "\xff".b]]
    when "/large" then [200, {}, ["a" * 200_000, "b"]]
    when "/each" then [200, {}, closing(Enumerator.new { |out| out << "one" << "" << @steps.receive })]
    when "/call" then [200, {}, ->(stream) { (stream << "got " << stream.read).close }]
    when "/empty" then [204, { "content-length" => "4" }, ["body"]]
    when "/proxied" then [200, {}, closing(Listed.new(%w[a b]))]
    when "/raise" then raise NotImplementedError, "née"
    when "/early" then [200, {}, closing(Enumerator.new { raise "early" })]
    when "/late" then [200, {}, Enumerator.new { |out| (out << "one") && raise("late") }]
    when "/long" then [200, { "content-length" => "4" }, %w[one two].each]
    when "/return" then Marshal.load([env["QUERY_STRING"]].pack("H*"))
    when "/frames" then [200, {}, [caller_locations.map(&:path).uniq.inspect]]
    when "/log" then [200, {}, [$stderr.string]]
    end
  end

  def closing(body) = body.tap { body.define_singleton_method(:close) { $stderr << "closed." } }
end

def returning(*response) = "/return?#{Marshal.dump(response).unpack1("H*")}"

steps = Channel.new(1)
serving(Answers, steps) do |server|
  client = server.connect

  check "an Array is sent with its length" do
    status, fields, body = *client.get("/plain").to_h.values
    assert_equal [201, "é\xff".b], [status, body]
    assert_equal({ "x-many" => "a\nb", "set-cookie" => "a=1\nb=2", "content-length" => "3" }, fields.except("date"))
    assert fields["date"].match?(/\A\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT\z/)
    assert client.get("/large").body == "#{"a" * 200_000}b"
  end

  check "HEAD and 204 have no body" do
    assert_equal "3", client.ask("HEAD /plain HTTP/1.1\r\nHost: a\r\n\r\n", head_only: true).fields["content-length"]
    assert_equal ["date"], client.ask("GET /empty HTTP/1.1\r\nHost: a\r\n\r\n", head_only: true).fields.keys
    assert_equal 201, client.get("/plain").status
  end

  check "a status with no body has no coding, and 205 says that it is empty" do
    fields = [204, 205, 304].map do |status|
      client.ask("GET #{returning(status, { "transfer-encoding" => "chunked" }, ["a"])} HTTP/1.1\r\nHost: a\r\n\r\n", head_only: true).fields.except("date")
    end
    assert_equal [{}, { "content-length" => "0" }, {}], fields
    assert_equal 201, client.get("/plain").status
  end

  check "an app's own chunks are undone for HTTP/1.0" do
    target = returning(200, { "transfer-encoding" => "chunked" }, ["3\r", "\none\r\n0\r\n\r\n"])
    assert_equal [nil, "one"], server.ask("GET #{target} HTTP/1.0\r\n\r\n").then { [it.fields["transfer-encoding"], it.body] }
    assert_equal %w[chunked one], server.get(target).then { [it.fields["transfer-encoding"], it.body] }
  end

  check "other bodies are streamed, and closed" do
    client.ask("GET /each HTTP/1.1\r\nHost: a\r\n\r\n", head_only: true)
    assert_equal "one", client.chunk
    steps << "two"
    assert_equal ["two", nil, "closed."], [client.chunk, client.chunk, eventually { client.get("/log").body[/closed\./] }]
    assert_equal "got it", client.ask("PUT /call HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\nit").body
  end

  check "a body that could be an Array is sent with its length" do
    assert_equal %w[2 ab], client.get("/proxied").then { [it.fields["content-length"], it.body] }
  end

  check "HTTP/1.0 keeps a connection only if it asks to, and the length is known" do
    old = server.connect
    assert_equal "keep-alive", old.ask("GET /plain HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n").fields["connection"]
    response = old.ask("GET /call HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
    assert_equal ["close", "got "], [response.fields["connection"], response.body]
    old.close
  end

  check "an exception is a 500 and a log entry" do
    assert_equal [500, "Internal Server Error\n"], client.get("/raise").to_h.values_at(:status, :body)
    assert_equal 500, client.get("/early").status
    log = eventually { client.get("/log").body.force_encoding("UTF-8")[/.*early.*closed\./m] }
    assert log.match?(%r{rutile: error in "GET /raise": .*née \(NotImplementedError\).*early.*closed\.}m), log
  end

  check "every frame beneath the app has a path" do
    assert_equal '["rutile/http"]', client.get("/frames").body
  end

  check "a response that cannot be sent as it is becomes a 500" do
    headers = [{ "x" => "a\r\nforged: 1" }, { "x" => ["a\nforged: 1"] }, { "x\r\nforged" => "1" }, { "" => "1" },
               { "set-cookie" => "a\r\nforged: 1" }, { "x" => "\0" }, { "content-length" => "9" }, { "content-length" => "x" }]
    [*headers.map { [200, it, ["a"]] }, ["200\r\nforged: 1", {}, []], [101, {}, []], [200, {}, [1]], [200, {}, nil], nil].each do |bad|
      response = client.get("/return?#{Marshal.dump(bad).unpack1("H*")}")
      assert_equal [500, %w[content-type content-length date]], [response.status, response.fields.keys]
    end
  end

  check "a body that fails on the way cannot pass for a whole one" do
    %w[/late /long].zip(["3\r\none\r\n", "one"]) do |path, sent|
      cut = server.connect
      cut.ask("GET #{path} HTTP/1.1\r\nHost: a\r\n\r\n", head_only: true)
      assert_equal sent, cut.read
      cut.close
    end
    assert_raises(Errno::ECONNRESET) { server.ask("GET /late HTTP/1.0\r\n\r\n") }
  end
  client.close
end
