# Uses each library once. The argument says where: `main`, or in an isolated thread with the libraries required `inside`
# it, `before` it, or before it and `used` there too. It must parse on Ruby 3.1.
LIBRARIES = %w[logger csv erb json yaml optparse singleton timeout net/http connection_pool concurrent
               delegate tempfile rack minitest stringio].freeze

def require_libraries = LIBRARIES.each { |name| require name }

def texts
  log = StringIO.new
  Logger.new(log, level: :info, formatter: proc { |level, _, _, message| "#{level} #{message}\n" }).then { _1.debug("no") && _1.warn("é") }
  options = {}
  rest = OptionParser.new { |parser| parser.on("-n", "--number N", Integer) }.parse(%w[--num 3 file], into: options)
  table = CSV.parse("city,size\r\n\"São Paulo, SP\",12\r\n", headers: true, converters: :numeric)
  [log.string, options, rest, table.map(&:to_h), table.to_csv, ERB.new("<%= ERB::Util.h(x) %>!").result_with_hash(x: "<é>"),
   YAML.safe_load({ "a" => [1, 2.5, nil, "é"] }.to_yaml), JSON.parse('{"a":[true]}')]
end

def objects
  only = Class.new { include Singleton }
  test = Class.new(Minitest::Test) { def test_sum = assert_equal(3, 1 + 1) }
  [only.instance.equal?(only.instance), SimpleDelegator.new([1, 2]).size, Tempfile.create { |file| file.write("é") },
   Minitest::Runnable.runnables.include?(test), test.new(:test_sum).run.result_code]
end

def threads
  pool = ConnectionPool.new(size: 2, timeout: 30) { [] }
  squares = (1..4).map { |number| Concurrent::Future.execute { pool.with { number * number } } }
  late = begin
    Timeout.timeout(0.01) { sleep }
  rescue Timeout::Error => error
    error.message
  end
  [squares.map { _1.value!(30) }, Concurrent::Promises.future(2) { _1 + 1 }.then { _1 * 2 }.value!(30),
   Concurrent::ScheduledTask.execute(0.02) { :due }.value!(30), Concurrent::Map.new.compute_if_absent(:a) { 1 }, late]
end

def web
  server = TCPServer.new("127.0.0.1", 0)
  serving = Thread.new do
    client = server.accept
    target = client.gets("\r\n\r\n").split[1]
    body = Rack::Request.new(Rack::MockRequest.env_for(target)).params.to_json
    client.write("HTTP/1.1 200 OK\r\nContent-Length: #{body.bytesize}\r\n\r\n", body)
    client.close
  end
  response = Net::HTTP.start("127.0.0.1", server.addr[1], nil) { |http| http.get("/?a[b]=%C3%A9") }
  serving.join
  server.close
  [response.code, JSON.parse(response.body)]
end

def tour
  require_libraries
  [*texts, *objects, *threads, *web].map { |result| JSON.generate([result]) }
end

place = ARGV.fetch(0)
require_libraries if place == "before"
tour if place == "used"
puts place == "main" ? tour : Thread::Isolated.new { tour }.value
