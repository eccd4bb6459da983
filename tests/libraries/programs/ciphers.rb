# Seeded messages through every cipher, in pieces of odd sizes.
require "digest"
require "openssl"

RANDOM = Random.new(1)

def pieces(text) = Array.new(3) { RANDOM.rand(0..text.size) }.sort.then { |cuts| [0, *cuts, text.size].each_cons(2).map { |from, to| text[from...to] } }

def convert(name, direction, key, iv, text)
  cipher = OpenSSL::Cipher.new(name).public_send(direction)
  cipher.key = key
  cipher.iv = iv
  yield cipher
  outputs = [*pieces(text).reject(&:empty?).map { |piece| cipher.update(piece) }, cipher.final]
  puts "#{cipher.name} #{direction} #{outputs.map(&:size)} #{Digest::MD5.hexdigest(outputs.join)}"
  [outputs.join, cipher]
end

[128, 192, 256].product(%w[cbc ctr ecb gcm], [0, 1, 15, 16, 17, 32, 1000], [1, 0]) do |bits, mode, size, padding|
  name = "aes-#{bits}-#{mode}"
  sizes = OpenSSL::Cipher.new(name)
  key, iv, text, header = [sizes.key_len, sizes.iv_len, size, size % 7].map { |count| RANDOM.bytes(count) }
  secret, sealer = convert(name, :encrypt, key, iv, text) do |cipher|
    cipher.padding = padding
    cipher.auth_data = header if cipher.authenticated?
  end
  p sealer.auth_tag if sealer.authenticated?
  convert(name, :decrypt, key, iv, secret) do |cipher|
    cipher.padding = padding
    next unless cipher.authenticated?

    cipher.auth_tag = sealer.auth_tag
    cipher.auth_data = header
  end
rescue OpenSSL::Cipher::CipherError
  puts "#{name} refuses #{size} bytes"
end
