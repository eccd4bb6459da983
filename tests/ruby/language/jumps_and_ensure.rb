# rubocop:disable Lint/UselessAssignment, Lint/UnreachableLoop, Lint/EnsureReturn -- odd syntax is what is tested here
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

check "every way out of an ensure inside an ensure runs it once" do
  leave = lambda do |way, log|
    log << :start
  ensure
    tries = 0
    result = while tries < 2
      tries += 1
      begin
        begin
          return [:returned, tries] if way == :return # rubocop:disable Lint/EnsureReturn
          break :broke if way == :break
          next if way == :next
          redo if way == :redo && tries == 1
          raise "failed" if way == :raise
        ensure
          log << [:inner, $!&.message]
        end
        break :fell
      rescue RuntimeError
        way = :none
        retry
      ensure
        log << :outer
      end
    end
    log << result
  end
  once = [[:inner, nil], :outer]
  assert_equal [:returned, 1], leave.call(:return, log = [])
  assert_equal [:start, *once], log
  { break: [*once, :broke], next: [*once, *once, nil], redo: [*once, *once, :fell], raise: [[:inner, "failed"], *once, :fell] }.each do |way, steps|
    leave.call(way, log = [])
    assert_equal [:start, *steps], log
  end
end

check "many returns through one ensure keep their values" do
  returns = (0..19).map { |number| "return [#{number}] if wanted == #{number}" }.join("\n")
  pick = eval("lambda { |wanted, log| begin; #{returns}; ensure; log << [wanted].map { |n| n + 1 }; end }")
  log = []
  assert_equal (0..19).map { |number| [number] }, (0..19).map { |number| pick.call(number, log) }
  assert_equal (1..20).map { |number| [number] }, log
end
# rubocop:enable Lint/UselessAssignment, Lint/UnreachableLoop, Lint/EnsureReturn
