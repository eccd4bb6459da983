require "tmpdir"
require_relative "../check"

directory = File.join(ENV.fetch("TMPDIR", "/tmp"), "rutile-files-#{Process.pid}")
Dir.mkdir(directory)
path = File.join(directory, "text.txt")

check "reads and writes share one position" do
  File.open(path, "w+") do |file|
    file.puts "one", ["two"]
    file.rewind
    assert_equal "one\n", file.gets
    file.write "TWO"
    assert_equal [7, "\n"], [file.pos, file.read]
  end
  assert_equal %w[one TWO], File.readlines(path, chomp: true)
end

check "a byte order mark and CRLF stay unless the mode says otherwise" do
  File.binwrite(path, "\uFEFFé\r\n")
  assert_equal "\uFEFFé\r\n", File.read(path, encoding: "UTF-8")
  assert_equal "é\n", File.read(path, mode: "rt:BOM|UTF-8")
  File.binwrite(path, "\uFEFFé\nb".encode("UTF-16LE"))
  assert_equal ["é\n", "b"], File.readlines(path, mode: "rb:BOM|UTF-16LE:UTF-8")
end

check "a limit does not cut a character" do
  File.write(path, "a€b")
  assert_equal "a€", File.open(path, encoding: "UTF-8") { it.gets(2) }
end

check "what is written to an unclosed file is there after exit" do
  assert system(File.readlink("/proc/self/exe"), "-e", "File.new(ARGV[0], 'w').write('kept')", path)
  assert_equal "kept", File.read(path)
end

check "errors name the path" do
  assert_raises(Errno::ENOENT, "No such file or directory @ rb_sysopen - #{path}.gone") { File.read("#{path}.gone") }
  assert_raises(ArgumentError) { File.read("#{path}\0") }
end

check "wildcards" do
  Dir.mkdir("#{directory}/sub")
  ["sub/a.rb", "sub/.hidden.rb"].each { File.write("#{directory}/#{it}", "") }
  assert_equal %w[sub/a.rb text.txt], Dir.glob("**/*.{rb,txt}", base: directory)
  assert File.fnmatch?("**/[a-c].rb", "x/y/b.rb", File::FNM_PATHNAME)
ensure
  File.delete("#{directory}/sub/a.rb", "#{directory}/sub/.hidden.rb")
  Dir.rmdir("#{directory}/sub")
end

check "paths" do
  assert_equal ["/a/c", "/a"], [File.expand_path("../c", "/a/b"), File.dirname("/a/b/")]
  assert_equal ["b", ".gz"], [File.basename("a/b.rb", ".*"), File.extname(".a.gz")]
end

File.delete(path)
Dir.rmdir(directory)

check "lchmod changes a file, and never a link's target" do
  path = "#{ENV.fetch('TMPDIR', '/tmp')}/lchmod-#{Process.pid}"
  File.write(path, "")
  File.symlink(path, "#{path}.link")
  assert_equal 1, File.lchmod(0o600, path)
  assert_raises(Errno::EOPNOTSUPP) { File.lchmod(0o644, "#{path}.link") }
  assert_equal 0o600, File.stat(path).mode & 0o777
ensure
  File.unlink(path, "#{path}.link")
end

check "copy_stream starts after what was read and what was written" do
  source, copy = %w[source copy].map { "#{ENV.fetch('TMPDIR', '/tmp')}/#{it}-#{Process.pid}" }
  File.write(source, "abcdef")
  File.open(source) do |from|
    File.open(copy, "w") do |to|
      to << from.getc.upcase
      assert_equal [3, 4, 4], [IO.copy_stream(from, to, 3), from.pos, to.pos]
    end
  end
  File.open(copy, "a") { |to| IO.copy_stream(source, to) }
  assert_equal "Abcdabcdef", File.read(copy)
ensure
  File.unlink(source, copy)
end

check "a slash between a glob's brackets does not end the name" do
  Dir.mktmpdir do |folder|
    %w[a b c].each { File.write("#{folder}/#{it}", "") }
    assert_equal %w[a c], Dir.glob("[a/c]", base: folder)
  end
end

check "a blank File::Stat permits nothing" do
  assert_raises(TypeError) { File::Stat.allocate.readable? }
end
