require_relative "../compare"

check "AES gives OpenSSL's bytes" do
  assert_same_lines output_of(CRUBY, "ciphers.rb"), output_of(RUTILE, "ciphers.rb")
end
