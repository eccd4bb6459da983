# Two clients share a channel for replies, and each takes the other's.
# switches: 1
FIXED = ARGV.include?("fixed")

def client(requests, replies, number)
  requests << [number, replies]
  answer = replies.receive
  raise "asked about #{number}, got #{answer}" unless answer == number * 2
end

requests, shared = Channel.new(2), Channel.new(2)
server = Thread::Isolated.new(requests) { |input| input.each { |number, out| out << number * 2 } && nil }
clients = [1, 2].map { |number| Thread.new(method(:client), requests, FIXED ? Channel.new(1) : shared, number) }
begin
  clients.each(&:join)
ensure
  requests.close
  server.join
end
