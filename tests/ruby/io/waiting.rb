require_relative "../check"

def blocked(&) = Thread.new(&).tap { |thread| Thread.pass until thread.stop? }

# CRuby drops what a killed reader had gathered.
check "an interrupted reader loses nothing" do
  IO.pipe do |reader, writer|
    writer.write "half a "
    blocked { reader.gets }.kill.join
    blocked { reader.read(100) }.kill.join
    writer.puts "line"
    assert_equal "half a line\n", reader.gets
  end
end

check "large writes from two threads are not interleaved" do
  IO.pipe do |reader, writer|
    writers = %w[a b].map { |letter| blocked { writer.write(letter * 200_000) } }
    assert_equal "ab", reader.read(400_000).squeeze
    writers.each(&:join)
  end
end

check "closing a stream wakes its reader" do
  IO.pipe do |reader, _writer|
    thread = blocked { assert_raises(IOError) { reader.read } }
    reader.close
    assert_equal "stream closed in another thread", thread.value.message
  end
end

check "select sees buffered input, and times out" do
  IO.pipe do |reader, writer|
    assert_equal nil, IO.select([reader], nil, nil, 0.01)
    writer.puts "one", "two"
    reader.gets
    assert_equal [[reader], [writer], []], IO.select([reader], [writer])
  end
end

check "a timeout ends a read" do
  IO.pipe do |reader, _writer|
    reader.timeout = 0.01
    assert_raises(IO::TimeoutError) { reader.read(1) }
  end
end
