require_relative "../check"

check "values are stored in the order that their type names" do
  buffer = IO::Buffer.new(4)
  assert_equal 2, buffer.set_value(:U16, 0, 0x102)
  assert_equal ["\1\2\0\0", 0x201], [buffer.get_string, buffer.get_value(:u16, 0)]
  assert_raises(ArgumentError) { buffer.get_value(:U32, 1) }
end

check "a slice shares its bytes until they are freed" do
  buffer = IO::Buffer.new(4)
  slice = buffer.slice(2, 2)
  slice.set_string("ab")
  assert_equal "\0\0ab", buffer.get_string
  buffer.free
  assert_raises(IO::Buffer::InvalidatedError) { slice.get_string }
end
