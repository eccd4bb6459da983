require_relative "../check"
require "openssl"

def cipher(name, direction)
  OpenSSL::Cipher.new(name).public_send(direction).tap do |made|
    made.key = "k".ljust(made.key_len - 1, "k") << "!"
    made.iv = "i" * made.iv_len
  end
end

def through(cipher, text) = cipher.update(text) + cipher.final

def open_sealed(secret, tag, header)
  opener = cipher("aes-128-gcm", :decrypt)
  opener.auth_tag = tag if tag
  opener.auth_data = header
  through(opener, secret)
end

check "every cipher gives back what it was given" do
  OpenSSL::Cipher.ciphers.grep_v(/gcm|ccm|poly/).each do |name|
    secret = through(cipher(name, :encrypt), "café " * 9)
    assert !secret.include?("caf")
    assert_equal ("café " * 9).b, through(cipher(name, :decrypt), secret)
  end
end

check "GCM refuses a changed text, tag or header, and a missing tag" do
  sealer = cipher("aes-128-gcm", :encrypt)
  sealer.auth_data = "to you"
  secret = through(sealer, "hello")
  tag = sealer.auth_tag
  assert_equal "hello", open_sealed(secret, tag, "to you")
  [[secret.reverse, tag, "to you"], [secret, tag.reverse, "to you"], [secret, tag, "to me"], [secret, nil, "to you"]].each do |parts|
    assert_raises(OpenSSL::Cipher::AuthTagError) { open_sealed(*parts) }
  end
  assert_raises(OpenSSL::Cipher::CipherError) { open_sealed(secret, "", "to you") }
end

check "no key stream is used twice unless the iv is set again" do
  gcm = cipher("aes-128-gcm", :encrypt).tap { through(it, "a") }
  assert_raises(OpenSSL::Cipher::CipherError) { gcm.reset.update("a") }
  ctr = cipher("aes-128-ctr", :encrypt)
  assert ctr.update("a" * 8) != ctr.reset.update("a" * 8)
end

check "a copy goes on by itself, and shows no key" do
  original = cipher("aes-256-cbc", :encrypt).tap { it.update("a" * 20) }
  copy = original.dup
  assert_equal through(original, "b"), through(copy, "b")
  assert !original.inspect.include?("kkkk")
end

check "bad input" do
  assert_raises(OpenSSL::Cipher::CipherError) { OpenSSL::Cipher.new("rot13") }
  # rubocop:disable Lint/DeprecatedOpenSSLConstant -- programs still use them
  assert_raises(OpenSSL::Cipher::CipherError, "key not set") { OpenSSL::Cipher::AES.new(128, :CBC).encrypt.update("a") }
  assert_raises(ArgumentError, "key must be 32 bytes") { OpenSSL::Cipher::AES256.new.key = "short" }
  # rubocop:enable Lint/DeprecatedOpenSSLConstant
  ["a" * 16, "a" * 3].each { |text| assert_raises(OpenSSL::Cipher::CipherError) { through(cipher("aes128", :decrypt), text) } }
end

check "a cipher that is used again goes on as OpenSSL's does" do
  sealer, opener = %i[encrypt decrypt].map { cipher("aes-128-cbc", it) }
  assert_equal %w[first second], %w[first second].map { through(opener, through(sealer, it)) }
  ccm_sealer, ccm_opener = %i[encrypt decrypt].map { cipher("aes-128-ccm", it) }
  secret = through(ccm_sealer, "whole")
  ccm_opener.auth_tag = ccm_sealer.auth_tag(12)
  assert_equal "whole", through(ccm_opener, secret)
  assert_raises(OpenSSL::Cipher::CipherError) { cipher("aes-128-ccm", :decrypt).tap { it.auth_tag = "x" * 12 }.final }
  ofb = cipher("aes-128-ofb", :encrypt)
  assert_equal ofb.update("a" * 20), ofb.reset.update("a" * 20)
end

check "a cipher that has failed can be copied, and the copy is usable after a reset" do
  failed = cipher("aes-128-cbc", :decrypt)
  assert_raises(OpenSSL::Cipher::CipherError) { through(failed, "short") }
  assert_equal "text", through(failed.dup.reset, through(cipher("aes-128-cbc", :encrypt), "text"))
end
