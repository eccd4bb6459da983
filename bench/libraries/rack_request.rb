# The rack gem, with no server: middleware, a query, a form, cookies and a response. Install the gem or name it in RUBYLIB.
require "rack"
require "stringio"

REQUESTS = 10_000

endpoint = lambda do |env|
  request = Rack::Request.new(env)
  name = request.params.dig("user", "name")
  response = Rack::Response.new("<p>#{Rack::Utils.escape_html(name)}: #{request.params['tags'].join(', ')}</p>")
  response.set_cookie("visits", value: (request.cookies["visits"].to_i + 1).to_s, path: "/")
  response.finish
end
app = Rack::Builder.app do
  use Rack::Head
  use Rack::MethodOverride
  use Rack::ContentLength
  use Rack::ContentType, "text/html"
  map("/users") { run endpoint }
end
template = Rack::MockRequest.env_for("/users/7", "HTTP_HOST" => "example.com", "CONTENT_TYPE" => "application/x-www-form-urlencoded")

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
checksum = REQUESTS.times.sum do |number|
  fields = "user%5Bname%5D=Zo%C3%AB+%3C#{number}%3E&tags[]=a&tags[]=b&page=#{number % 9}"
  env = template.merge("HTTP_COOKIE" => "theme=dark; visits=#{number}", "rack.input" => StringIO.new(number.odd? ? fields.b : "".b))
  env.update(number.odd? ? { "REQUEST_METHOD" => "POST", "CONTENT_LENGTH" => fields.size.to_s } : { "QUERY_STRING" => fields })
  status, headers, body = app.call(env)
  body.each { |part| status += part.bytesize }
  status + headers["set-cookie"].size
end
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts checksum
$stderr.puts format("seconds %.6f", elapsed)
