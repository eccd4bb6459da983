# Makes an authority and certificates with the `openssl` command, in a folder that lasts as long as the script.
require_relative "support"
require "openssl"
require "open3"
require "tmpdir"

FOLDER = Dir.mktmpdir
at_exit { Dir.each_child(FOLDER) { File.delete(path(_1)) }.then { Dir.rmdir(FOLDER) } }

def path(name) = File.join(FOLDER, name)
def openssl(*arguments) = Open3.capture2e("openssl", *arguments, chdir: FOLDER).then { |output, status| status.success? or raise output }

# With no issuer, it signs itself and is an authority.
def make_certificate(name, issuer: "root", subject: name, extension: "subjectAltName=DNS:localhost", days: 2, key: "ec")
  request = ["req", "-newkey", key, *(%w[-pkeyopt ec_paramgen_curve:P-256] if key == "ec"), "-nodes", "-keyout", "#{name}.key",
             "-subj", "/O=Tests/CN=#{subject}"]
  return openssl(*request, "-x509", "-addext", extension, "-out", "#{name}.pem") unless issuer

  File.write(path("extension"), extension)
  openssl(*request, "-out", "request")
  openssl("x509", "-req", "-in", "request", "-CA", "#{issuer}.pem", "-CAkey", "#{issuer}.key", "-set_serial", "7", "-days", days.to_s,
          "-extfile", "extension", "-out", "#{name}.pem")
end

make_certificate("root", issuer: nil)
make_certificate("good")

def certificate(name) = OpenSSL::X509::Certificate.new(File.read(path("#{name}.pem")))
def context(**settings) = OpenSSL::SSL::SSLContext.new.tap { |made| settings.each { made.public_send(:"#{_1}=", _2) } }
def identity(name) = { cert: certificate(name), key: OpenSSL::PKey.read(File.read(path("#{name}.key"))) }
def trusting(**settings) = context(ca_file: path("root.pem"), **settings)
def dial(port, tls = trusting) = OpenSSL::SSL::SSLSocket.open("localhost", port, context: tls).connect

# Yields the port of an `openssl s_server`.
def with_s_server(name, *options)
  command = ["openssl", "s_server", "-accept", "127.0.0.1:0", "-cert", "#{name}.pem", "-key", "#{name}.key", *options]
  IO.popen(command, "r+", chdir: FOLDER, err: File::NULL) do |server|
    yield Integer(server.each_line.find { _1.start_with?("ACCEPT") }[/\d+$/])
  ensure
    Process.kill(:KILL, server.pid)
  end
end

# Yields the port of an SSLServer that runs `serve` for each client, and a queue of the handshakes that failed.
def with_tls_server(serve, tls = context(**identity("good")))
  server = OpenSSL::SSL::SSLServer.new(TCPServer.new("127.0.0.1", 0), tls)
  failures = Queue.new
  thread = Thread.new do
    loop do
      server.accept.tap(&serve).close
    rescue OpenSSL::SSL::SSLError, SystemCallError => error
      failures << error
    end
  end
  yield server.addr[1], failures
ensure
  thread&.kill&.join
  server&.close
end
