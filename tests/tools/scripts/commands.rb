require_relative "../support"

check "rake runs Minitest, which reports a failure" do
  write("Rakefile", "require 'rake/testtask'\nRake::TestTask.new { it.pattern = 'sum_test.rb' }\n")
  write("sum_test.rb", "require 'minitest/autorun'\nclass SumTest < Minitest::Test\n  def test_sum = assert_equal(3, 1 + 1)\nend\n")
  assert_includes refusal("rake", "test"), "sum_test.rb:3", "Expected: 3", "1 runs, 1 assertions, 1 failures"
end

check "rdoc builds pages" do
  write("lib/greeter.rb", "# Says *hello*.\nclass Greeter\n  # Greets +name+.\n  def greet(name) = \"Hello, \#{name}\"\nend\n")
  run("rdoc", "--quiet", "lib")
  assert_includes File.read("#{ROOT}/doc/Greeter.html"), "Says <strong>hello</strong>", "Greets <code>name</code>", "(name)"
end

check "a link to a command finds its own Ruby" do
  File.symlink("#{RbConfig::CONFIG['bindir']}/gem", "#{ROOT}/linked")
  assert_equal "#{RbConfig::CONFIG['rubylibprefix']}/gems/4.0.0\n", run("#{ROOT}/linked", "env", "home", PATH: "/usr/bin:/bin", GEM_HOME: nil)
end

check "RbConfig names what is there" do
  assert File.identical?(RbConfig.ruby, "/proc/self/exe")
  assert_equal ["ruby", RUBY_VERSION, "ruby"], [RUBY_ENGINE, RUBY_ENGINE_VERSION, File.basename(RbConfig.ruby)]
  assert RUBY_DESCRIPTION.start_with?("rutile #{Rutile::VERSION} ")
  assert_equal [], RbConfig::CONFIG.values_at("rubylibdir", "rubyarchdir", "sitelibdir") - $LOAD_PATH
end

check "the libraries load, but for those with C parts" do
  with_c = %w[debug fiddle nkf rbs repl_type_completor syslog typeprof]
  features = { "english" => "English", "rexml" => "rexml/document", "rinda" => "rinda/tuplespace", "test-unit" => "test/unit/assertions",
               "open-uri" => "open-uri", "resolv-replace" => "resolv-replace" }
  names = (Gem::Specification.map(&:name).uniq - with_c).map { |name| features.fetch(name) { name.tr("-", "/") } }
  assert names.size > 75
  assert_equal "", run("ruby", "-e", "ARGV.each { require it }", *names, "coverage", "expect", "objspace", "pty", "ripper")
end
