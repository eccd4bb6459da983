require_relative "../check"
require "socket"

check "numeric addresses are those of the resolver" do
  %w[127.0.0.1 ::1 2001:db8::1 2001:DB8:0::1 ::ffff:1.2.3.4 ::1.2.3.4].each do |host|
    resolved = Addrinfo.getaddrinfo(host, 8080, nil, :STREAM, Socket::IPPROTO_TCP).first
    direct = Addrinfo.tcp(host, 8080)
    %i[to_sockaddr pfamily socktype protocol inspect].each { assert_equal resolved.send(it), direct.send(it) }
    assert_equal resolved.to_sockaddr, Socket.sockaddr_in(8080, host)
    assert_equal [8080, direct.getnameinfo(Socket::NI_NUMERICHOST)[0]], Socket.unpack_sockaddr_in(direct)
  end
  assert_equal ["#<Addrinfo: ::1>", "#<Addrinfo: 127.0.0.1:53 UDP>"], [Addrinfo.ip("::1").inspect, Addrinfo.udp("127.0.0.1", 53).inspect]
end
