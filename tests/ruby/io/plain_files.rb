require_relative "../check"
require "tmpdir"

check "each plain mode" do
  Dir.mktmpdir do |folder|
    path = "#{folder}/é"
    File.open(path, "w") { assert_equal [path, nil, false, 2], [it.path, it.external_encoding, it.binmode?, it.write("é")] }
    File.open(path, "a") { assert_equal [0, 0], [it.pos, it.write('')] }
    File.open(path, "a+") { it.write("b") }
    File.open(path, "r+b") { assert_equal [Encoding::BINARY, true, 1], [it.external_encoding, it.binmode?, it.write("\xC3")] }
    File.open(path) { |file| assert_raises(IOError) { file.write("x") } }
    assert_equal ["éb", "éb".b, Encoding.default_external], [File.read(path).force_encoding("UTF-8"), File.binread(path), File.read(path).encoding]
    assert_equal [true, false, true, false], [File.file?(path), File.directory?(path), File.exist?(folder), File.exist?("#{path}x")]
    assert_raises(Errno::ENOENT) { File.read("#{path}x") }
    assert_raises(Errno::EISDIR) { File.read(folder) }
    assert_raises(ArgumentError) { File.open(path, "rw") }
  end
end

check "joining paths" do
  assert_equal ["a/b", "a/b", "a//b", "a/b/c/", "/", "", "a/é"],
               [%w[a b], %w[a// /b], %w[a// b], ["a", ["b", ["c"]], ""], ["", ""], [], ["a".b, "é"]].map { File.join(*it) }
  assert_raises(ArgumentError, "string contains null byte") { File.join("a", "\0") }
end

check "select sees what is ready at once" do
  IO.pipe do |reader, writer|
    assert_equal [nil, [[], [writer], []]], [IO.select([reader], nil, nil, 0), IO.select([reader], [writer], [], 0)]
    writer << "a\nb\n"
    assert_equal [[[reader], [], []], "a\n"], [IO.select([reader]), reader.gets]
    assert_equal [[[reader], [], []], "b\n"], [IO.select([reader]), reader.gets]
    writer.close
    assert_equal [[reader], [], []], IO.select([reader])
    assert_raises(IOError) { IO.select(nil, [writer]) }
  end
end
