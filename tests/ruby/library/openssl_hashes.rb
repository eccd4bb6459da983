require_relative "../check"
require "openssl"

check "digests go by name or by class" do
  assert_equal Digest::SHA256.hexdigest("abc"), OpenSSL::Digest.hexdigest("sha256", "abc")
  assert_equal "23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7", OpenSSL::Digest("SHA224").hexdigest("abc")
  running = OpenSSL::Digest.new("SHA-1", "a")
  assert_equal [Digest::SHA1.digest("ab"), Digest::SHA1.digest("a")], [(running.dup << "b").digest, running.digest]
  assert_equal ["SHA512", 64, 128], OpenSSL::Digest("SHA512").new.then { [it.name, it.digest_length, it.block_length] }
  assert_raises(OpenSSL::Digest::DigestError) { OpenSSL::Digest.new("none") }
end

def hmac_by_definition(name, key, text)
  hash = OpenSSL::Digest.new(name)
  key = (key.bytesize > hash.block_length ? hash.digest(key) : key).ljust(hash.block_length, "\0")
  outer, inner = [0x5c, 0x36].map { |pad| key.bytes.map { it ^ pad }.pack("C*") }
  hash.digest(outer + hash.digest(inner + text))
end

check "HMAC follows its definition, whole or in pieces" do
  %w[MD5 SHA1 SHA256 SHA512].product(["", "key", "long" * 40]) do |name, key|
    assert_equal hmac_by_definition(name, key, "message"), OpenSSL::HMAC.digest(name, key, "message")
  end
  running = OpenSSL::HMAC.new("key", OpenSSL::Digest.new("SHA256")) << "mes"
  assert_equal OpenSSL::HMAC.hexdigest("SHA256", "key", "message"), (running.dup << "sage").hexdigest
  assert_equal OpenSSL::HMAC.new("key", "SHA256"), running.reset
end

check "PBKDF2 follows its definition" do
  first = OpenSSL::HMAC.digest("SHA256", "password", "salt\0\0\0\1")
  expected = first.bytes.zip(OpenSSL::HMAC.digest("SHA256", "password", first).bytes).map { _1 ^ _2 }
  assert_equal expected.first(20), OpenSSL::KDF.pbkdf2_hmac("password", salt: "salt", iterations: 2, length: 20, hash: "SHA256").bytes
  assert_raises(OpenSSL::KDF::KDFError) { OpenSSL::KDF.pbkdf2_hmac("", salt: "", iterations: 0, length: 1, hash: "SHA1") }
end

check "secrets are compared, and random bytes differ" do
  assert_equal [true, false, false], %w[abc abd ab].map { OpenSSL.secure_compare("abc", it) }
  assert_raises(ArgumentError) { OpenSSL.fixed_length_secure_compare("a", "ab") }
  assert_equal [16, 16], Array.new(2) { OpenSSL::Random.random_bytes(16) }.uniq.map(&:bytesize)
end
