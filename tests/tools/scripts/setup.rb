require_relative "../support"

# A copy of the executable, with no library. Gives its path.
def bare(name)
  FileUtils.mkdir_p("#{ROOT}/#{name}/bin")
  "#{ROOT}/#{name}/bin/rutile".tap { |path| FileUtils.cp(RbConfig.ruby, path) }
end

rutile = bare("new")

check "with no source, it says what it needs" do
  assert_includes refusal(rutile, "--setup", PATH: "/absent"), "--setup=/path/to/ruby", "micromamba"
  assert_includes refusal(rutile, "--setup=/bin/false"), "could not run \"/bin/false\" as a Ruby"
  assert_includes refusal(rutile, "-rtime", "-e", "", PATH: "/absent"), "cannot load such file -- time", "Run `rutile --setup`"
end

check "libraries that differ from the pinned ones are refused, and nothing is installed" do
  write("other/4.0.0/rubygems.rb", "")
  write("other/ruby", "#!/bin/sh\nprintf '%s\\0%s\\0%s\\0%s' 4.0.6 #{ROOT}/other/4.0.0 #{ROOT}/other/4.0.0/arch #{ROOT}/other\n")
  File.chmod(0o755, "#{ROOT}/other/ruby")
  assert_includes refusal(rutile, "--setup=#{ROOT}/other/ruby"), "are not those of Ruby 4.0.6 as released"
  assert_equal [[], ["rutile"]], [Dir.children("#{ROOT}/new/lib/rutile"), Dir.children("#{ROOT}/new/bin")]
end

check "another Ruby's commands are left alone, and an installation can be moved" do
  FileUtils.cp_r(RbConfig::CONFIG["rubylibprefix"], "#{ROOT}/new/lib")
  write("new/bin/ruby", "mine")
  assert_includes refusal(rutile, "--setup"), "is another Ruby"
  assert_equal "mine", File.read("#{ROOT}/new/bin/ruby")
  File.unlink("#{ROOT}/new/bin/ruby")
  run(rutile, "--setup")
  File.rename("#{ROOT}/new", "#{ROOT}/moved café")
  assert_includes run("#{ROOT}/moved café/bin/rake", "-e", "puts $LOADED_FEATURES.grep(/rake.rb/)", PATH: "/absent"), "#{ROOT}/moved café/lib/"
end

check "the installation holds nothing that was compiled for CRuby" do
  assert_equal [], Dir.glob("4.0.0/**/{*.so,rbconfig.rb}", base: RbConfig::CONFIG["rubylibprefix"])
end
