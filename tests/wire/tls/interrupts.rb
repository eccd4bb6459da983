require_relative "../certificates"

def shake_hands(port, tls) = dial(port, tls)

waits = {
  handshake: ->(port) { dial(port) },
  read: ->(port) { dial(port).read },
  write: ->(port) { dial(port).then { |socket| loop { socket.write("x" * 100_000) } } }
}
waits.each do |name, wait|
  tls = context(**identity("good"))
  greet = proc { OpenSSL::SSL::SSLSocket.new(_1, tls).accept unless name == :handshake }
  each_interruption do |start, interrupt|
    with_stalling_server(greet) do |port, peers|
      waiter = start.call(-> { wait.call(port) })
      eventually("the #{name} stall") { !peers.empty? && waiter.stop? }
      interrupt.call(waiter)
    end
  end

  check "Timeout ends a #{name}" do
    with_stalling_server(greet) { |port| assert_raises(Timeout::Error) { Timeout.timeout(0.2) { wait.call(port) } } }
  end
end

check "a supervisor's stop ends a stalled handshake, with a context from another heap" do
  with_stalling_server(->(peer) { peer.read(5) }) do |port, peers|
    stopping_child(method(:shake_hands), port, trusting(**identity("good")).tap(&:setup)) { eventually("a hello") { !peers.empty? } }
    assert_hung_up peers.pop
  end
end

check "an interrupted accept closes its connection" do
  server = OpenSSL::SSL::SSLServer.new(TCPServer.new("127.0.0.1", 0), context(**identity("good")))
  silent = TCPSocket.new("127.0.0.1", server.addr[1])
  assert_raises(Timeout::Error) { Timeout.timeout(0.2) { server.accept } }
  assert_hung_up silent
end
