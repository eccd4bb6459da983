require_relative "../check"
require "digest/sha2"

check "the published sums of abc" do
  { MD5: "90015098", RMD160: "8eb208f7", SHA1: "a9993e36", SHA256: "ba7816bf", SHA384: "cb00753f", SHA512: "ddaf35a1" }
    .each { |name, start| assert_equal start, Digest(name).hexdigest("abc")[0, 8] }
end

check "a copy goes its own way" do
  first = Digest::SHA2.new(384) << "a"
  second = first.dup << "bc"
  assert_equal [Digest::SHA384.digest("a"), Digest::SHA384.digest("abc")], [first.digest, second.digest]
end
