require_relative "../check"
require "socket"

check "TCP carries lines until one side closes" do
  TCPServer.open("127.0.0.1", 0) do |server|
    echo = Thread.new { server.accept.then { |client| client.write(client.read.upcase).tap { client.close } } }
    TCPSocket.open("127.0.0.1", server.addr[1]) do |socket|
      socket.puts "hello"
      socket.close_write
      assert_equal "HELLO\n", socket.read
    end
    echo.join
  end
end

check "a refused connection names its address" do
  Addrinfo.tcp("127.0.0.1", 0).bind do |unused|
    port = unused.local_address.ip_port
    assert_raises(Errno::ECONNREFUSED, /connect\(2\) for "127.0.0.1" port #{port}/) { TCPSocket.new("127.0.0.1", port) }
  end
end

check "UDP keeps datagrams apart" do
  UDPSocket.open do |socket|
    socket.bind("127.0.0.1", 0)
    assert_equal :wait_readable, socket.recv_nonblock(10, exception: false)
    ["one", ""].each { |message| socket.send(message, 0, "127.0.0.1", socket.addr[1]) }
    assert_equal [["one", socket.addr], ""], [socket.recvfrom(10), socket.recv(10)]
  end
end

check "a Unix socket passes a descriptor" do
  left, right = UNIXSocket.pair
  IO.pipe do |reader, writer|
    left.send_io(writer)
    right.recv_io.tap { it.write("x") }.close
    assert_equal "x", reader.read(1)
  end
end

check "addresses" do
  assert_equal "#<Addrinfo: 127.0.0.1:80 TCP>", Addrinfo.tcp("127.0.0.1", 80).inspect
  assert_equal [80, "::1"], Socket.unpack_sockaddr_in(Socket.sockaddr_in(80, "::1"))
  assert_equal "127.0.0.1", Addrinfo.getaddrinfo("localhost", 80, :INET).first.ip_address
end

check "the loopback interface is listed, and its address survives Marshal" do
  assert Socket.ip_address_list.any?(&:ipv4_loopback?)
  assert_equal "255.0.0.0", Socket.getifaddrs.find { |interface| interface.addr&.ipv4_loopback? }.netmask.ip_address
  [Addrinfo.tcp("127.0.0.1", 80), Addrinfo.unix("socket")].each do |address|
    assert_equal address.inspect, Marshal.load(Marshal.dump(address)).inspect
  end
end
