require_relative "../check"

# As a mocking library does it.
def stubbing(object, *names)
  originals = names.map { |name| object.method(name).unbind }
  quietly { names.each { |name| object.define_singleton_method(name) { |*, **| raise "#{name} was called" } } }
  yield
ensure
  quietly { names.zip(originals) { |name, original| object.define_singleton_method(name, original) } }
end

def quietly
  verbose = $VERBOSE
  $VERBOSE = nil
  yield
ensure
  $VERBOSE = verbose
end

check "the core reads the environment past a stub of ENV[]" do
  ENV["STUBS_TEST"] = "set"
  Time.now.to_s
  stubbing(ENV, :[]) do
    assert_raises(RuntimeError) { ENV["STUBS_TEST"] }
    assert_equal ["set", ["set"]], [ENV.fetch("STUBS_TEST"), ENV.values_at("STUBS_TEST")]
    assert Time.now.year > 2000
    assert system("true")
  end
end

check "the core uses files and clocks past stubs" do
  stubbing(File, :open, :exist?, :expand_path, :file?) do
    assert_equal File.read(__FILE__), open(__FILE__, &:read)
    assert system("true")
  end
  stubbing(Time, :at) { assert File.mtime(__FILE__).year > 2000 }
  stubbing(Dir, :pwd) { assert File.expand_path("a").end_with?("/a") }
end

check "an object that is passed to the core is still asked itself" do
  quietly { ENV.define_singleton_method(:inspect) { "hidden" } }
  assert_equal ["[hidden]", "hidden"], [[ENV].inspect, format("%p", ENV)]
end

check "warn shows its keywords" do
  assert_equal %i[uplevel category], (method(:warn).parameters.filter_map { |kind, name| name if kind == :key })
end
