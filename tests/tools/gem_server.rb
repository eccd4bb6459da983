require "digest"
require "openssl"
require "socket"
require "zlib"

# Serves packages on loopback over HTTPS, with the compact index that RubyGems and Bundler ask for.
class GemServer
  attr_reader :url, :requests

  # Writes the certificate that clients must trust to `authority`.
  def initialize(packages, authority)
    @files = files_for(packages.to_h { |path| [Gem::Package.new(path).spec, File.binread(path)] })
    @requests = []
    listener = TCPServer.new("127.0.0.1", 0)
    @url = "https://127.0.0.1:#{listener.addr[1]}"
    context = context_for(authority)
    Thread.new { loop { Thread.new(listener.accept) { |client| serve(OpenSSL::SSL::SSLSocket.new(client, context)) } } }
  end

  private

  def files_for(packages)
    files = { "/" => "", "/versions" => "created_at: 2026-01-01T00:00:00Z\n---\n" }
    packages.keys.group_by(&:name).each do |name, specs|
      releases = specs.map { |spec| spec.full_name.delete_prefix("#{name}-") }
      lines = specs.zip(releases).map do |spec, release|
        "#{release} #{spec.dependencies.map { "#{it.name}:#{it.requirement}" }.join(',')}|checksum:#{Digest::SHA256.hexdigest(packages[spec])}\n"
      end
      files["/info/#{name}"] = "---\n#{lines.join}"
      files["/versions"] += "#{name} #{releases.join(',')} #{Digest::MD5.hexdigest(files["/info/#{name}"])}\n"
    end
    packages.each do |spec, bytes|
      files.update("/gems/#{spec.file_name}" => bytes, "/quick/Marshal.4.8/#{spec.spec_name}.rz" => Zlib.deflate(Marshal.dump(spec)))
    end
    files
  end

  def context_for(authority)
    key = OpenSSL::PKey::EC.generate("prime256v1")
    certificate = OpenSSL::X509::Certificate.new
    certificate.version = 2
    certificate.subject = certificate.issuer = OpenSSL::X509::Name.parse("/CN=gems")
    certificate.public_key = key
    certificate.not_before = Time.now - 60
    certificate.not_after = Time.now + 3600
    certificate.add_extension(OpenSSL::X509::ExtensionFactory.new.create_extension("subjectAltName", "IP:127.0.0.1"))
    File.write(authority, certificate.sign(key, "SHA256").to_pem)
    OpenSSL::SSL::SSLContext.new.tap { |context| context.add_certificate(certificate, key) }
  end

  def serve(socket)
    socket.sync_close = true
    socket.accept
    while (head = socket.gets("\r\n\r\n"))
      verb, path = head.split(" ", 3)
      @requests << path
      body = @files[path]
      socket.write("HTTP/1.1 #{body ? '200 OK' : '404 Not Found'}\r\nContent-Length: #{body.to_s.bytesize}\r\n\r\n")
      socket.write(body.to_s) unless verb == "HEAD"
    end
  rescue OpenSSL::SSL::SSLError, SystemCallError
    nil # A client may refuse the certificate, or leave.
  ensure
    socket.close
  end
end
