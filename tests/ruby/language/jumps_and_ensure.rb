# rubocop:disable Lint -- odd syntax is what is tested here
require_relative "../check"

def returns_through_ensures(log)
  value = :first
  begin
    begin
      return value
    ensure
      value = :second
      log << :inner
    end
  ensure
    log << :outer
  end
end

check "return runs each ensure once, and keeps its value" do
  log = []
  assert_equal :first, returns_through_ensures(log)
  assert_equal %i[inner outer], log
end

check "an error in an ensure that a jump runs is not rescued by the same begin" do
  runs = 0
  assert_raises(IOError) do
    while true
      begin
        break
      rescue IOError
        runs += 10
      ensure
        runs += 1
        raise IOError
      end
    end
  end
  assert_equal 1, runs
end

check "break, next, redo and retry" do
  assert_equal 4, [1, 2].each { break it * 4 }
  assert_equal [0, 2], [1, 2].map { next 0 if it == 1; it }
  tries = 0
  [1].each { redo if (tries += 1) < 3 }
  begin
    raise "again" if (tries += 1) < 6
  rescue RuntimeError
    retry
  end
  assert_equal 6, tries
end

check "$! follows the rescue that is running" do
  begin
    raise "outer"
  rescue RuntimeError
    (raise "inner" rescue assert_equal "inner", $!.message)
    assert_equal "outer", $!.message
  end
  assert_equal nil, $!
end

check "throw runs ensure code" do
  log = []
  assert_equal 1, catch(:done) { begin throw :done, 1 ensure log << :ran end }
  assert_equal [:ran], log
  assert_raises(UncaughtThrowError, "uncaught throw :nowhere") { throw :nowhere }
end
# rubocop:enable Lint
