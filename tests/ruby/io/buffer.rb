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

check "128-bit values keep their sign and their byte order" do
  buffer = IO::Buffer.new(16)
  buffer.set_value(:S128, 0, -2)
  assert_equal [-2, (2**128) - 2, "\xFE".b], [buffer.get_value(:S128, 0), buffer.get_value(:U128, 0), buffer.get_string(15)]
  buffer.set_value(:u128, 0, 2**64)
  assert_equal 1, buffer.get_value(:U8, 8)
end

check "a String that is lent changes only through its buffer" do
  text = +"abc"
  IO::Buffer.for(text) do |buffer|
    buffer.set_string("x")
    assert_raises(RuntimeError) { text << "!" }
  end
  assert_equal "xbc!", text << "!"
end

check "a mapped file sees the buffer's writes, unless the mapping is private" do
  path = File.join(ENV.fetch("TMPDIR", "/tmp"), "rutile-mapped-#{Process.pid}")
  File.write(path, "stone")
  shared, private = File.open(path, "a+") { |file| [IO::Buffer.map(file), IO::Buffer.map(file, nil, 0, IO::Buffer::PRIVATE)] }
  private.set_string("x")
  shared.slice(2, 1).set_string("a")
  assert_equal %w[stane stane xtone], [File.read(path), shared.get_string, private.get_string]
  File.open(path) { |file| assert_raises(Errno::EACCES) { IO::Buffer.map(file) } }
  shared.free
ensure
  File.delete(path)
end
