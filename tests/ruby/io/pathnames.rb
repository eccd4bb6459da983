require_relative "../check"

check "paths are combined as text" do
  assert_equal %w[a/c /c ../c . a/b/c/../d], [%w[a/b ../c], %w[/ ../c], %w[.. c], %w[a ..], %w[a/b/ c/../d]].map { |head, tail| (Pathname(head) + tail).to_s }
  assert_equal %w[/b /a/../b/], [false, true].map { |careful| Pathname("/../a/./../b/").cleanpath(careful).to_s }
  assert_equal Pathname("../b/c"), Pathname("/a/b/c").relative_path_from("/a/d")
  assert_equal %w[/ /é /é/b], Pathname("/é/b").descend.map(&:to_s)
  assert_equal Pathname("a.o"), Pathname("a.c").sub_ext(".o")
  assert_raises(ArgumentError) { Pathname("a\0") }
end

check "a tree is made, walked and removed, without following links" do
  require "pathname"
  root = Pathname(ENV.fetch("TMPDIR", "/tmp")) / "pathnames-#{Process.pid}"
  (root / "a/b").mkpath
  (root / "kept").mkpath.join("file").write("text")
  (root / "a/link").make_symlink(root / "kept")
  assert_equal %w[a a/b a/link], (root / "a").find.map { |entry| entry.relative_path_from(root).to_s }
  (root / "a").rmtree
  assert_equal ["text"], root.glob("**/*").select(&:file?).map(&:read)
  assert !root.rmtree.exist?
end
