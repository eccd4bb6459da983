require_relative "../check"
require "continuation"

check "a jump leaves a native method, which cannot be re-entered" do
  inside = nil
  assert_equal :left, (callcc { |out| {}.delete(1) { callcc { |here| inside = here }; out.call(:left) } })
  assert_raises(RuntimeError, /built-in method around it has returned/) { inside.call }
  assert_equal 2, {}.delete(1) { 2 }
end

check "a continuation is re-entered within one sort block" do
  laps = 0
  sorted = [2, 1].sort do |a, b|
    again = callcc { |here| here }
    again.call(again) if (laps += 1) < 3
    a <=> b
  end
  assert_equal [[1, 2], 3], [sorted, laps]
end

check "a finalizer cannot jump out" do
  log = []
  callcc do |out|
    20.times { ObjectSpace.define_finalizer(Object.new, proc { out.call rescue log << $!.class }) }
    GC.start
  end
  assert_equal [RuntimeError], log.uniq
end
