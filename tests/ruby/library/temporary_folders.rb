require_relative "../check"
require "tmpdir"

check "a temporary folder is private, and goes with all that is in it" do
  Dir.mktmpdir do |outer|
    File.write("#{outer}/kept", "")
    inner = Dir.mktmpdir(["../a", "z"], outer) do |folder|
      assert_equal 0o700, File.stat(folder).mode & 0o777
      Dir.mkdir("#{folder}/nested")
      File.symlink(outer, "#{folder}/nested/link")
      folder
    end
    assert_equal outer, File.dirname(inner)
    assert_equal ["kept"], Dir.children(outer)
  end
end

check "Tmpname tries new names until one is free" do
  tried = []
  path = Dir::Tmpname.create(%w[a .txt], "/parent") { |name| (tried << name).size < 3 && raise(Errno::EEXIST) }
  assert_equal [3, tried.last, true], [tried.uniq.size, path, path.match?(%r{\A/parent/a.+\.txt\z})]
  assert_raises(RuntimeError) { Dir::Tmpname.create("a", max_try: 2) { raise Errno::EEXIST } }
end
