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
