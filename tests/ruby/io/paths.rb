require_relative "../check"

directory = File.join(ENV.fetch("TMPDIR", "/tmp"), "rutile-paths-#{Process.pid}")
Dir.mkdir(directory)

check "no other thread may change folder during a chdir block" do
  Dir.chdir(directory) do
    assert_equal RuntimeError, Thread.new { Dir.chdir("/") rescue $!.class }.value
  end
  assert_equal 1, Thread.new { Dir.chdir(directory) { 1 } }.value
end

check "what is cut off a file is not read from the buffer" do
  File.open(File.join(directory, "cut"), "w+") do |file|
    file.write("1\n2\n")
    file.rewind
    file.gets
    file.truncate(2)
    assert_equal nil, file.gets
  end
end

check "a pipe's descriptor has a real path" do
  IO.pipe { |reader, _| assert File.pipe?(File.realpath("/dev/fd/#{reader.fileno}")) }
end

check "loading a FIFO lets its writer run" do
  File.mkfifo(path = File.join(directory, "fifo.rb"))
  writer = Thread.new do
    Thread.pass until Thread.main.stop?
    File.write(path, "$from_fifo = 7")
  end
  load path
  writer.join
  assert_equal 7, $from_fifo
end

check "the root has one spelling for each that it is given" do
  assert_equal %w[/a //a], [File.expand_path("a", "/"), File.expand_path("a", "//")]
end

Dir.children(directory).each { |name| File.delete(File.join(directory, name)) }
Dir.rmdir(directory)
