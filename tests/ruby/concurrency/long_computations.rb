# Each of these would run for minutes or for ever if nothing could interrupt it.
require_relative "../check"
require "json"
require "timeout"

def assert_interruptible(computations)
  computations.each do |name, computation|
    assert_equal [name, :interrupted], [name, (Timeout.timeout(0.02, &computation) rescue $!.is_a?(Timeout::Error) ? :interrupted : $!)]
  end
end

check "a loop whose block is a Symbol, a built-in method or the core's own" do
  many = 1 << 60
  assert_interruptible(
    times: proc { many.times(&:succ) }, upto: proc { 0.upto(many, &:abs) }, downto: proc { many.downto(0, &1.method(:+)) },
    count: proc { many.times.count }, inject: proc { 0.upto(many).inject(:^) }, step: proc { 0.step(many, 2, &:succ) },
    permutation: proc { [*1..30].permutation.count }, combination: proc { [*1..80].combination(40, &:size) },
    repeated: proc { [*1..80].repeated_combination(40).count }, product: proc { [1, 2].product(*[[1, 2]] * 60, &:size) }
  )
end

check "a walk over an Array with a slow built-in method as its block" do
  texts = Array.new(1_000_000, "x" * 10_000_000)
  assert_interruptible(
    each: proc { texts.each(&:sum) }, map: proc { texts.map(&:sum) }, sum: proc { texts.sum(&:sum) },
    proc: proc { texts.each(&:sum.to_proc) }, method: proc { texts.each(&"y".method(:count)) }, by: proc { texts.each_entry.max_by(&:sum) }
  )
end

check "arithmetic on huge Integers" do
  huge, large, digits = (1 << 60_000_000) / 7, (1 << 30_000_000) / 11 + 12_345, "7" * 10_000_000
  dense = Random.new(1).then { |random| Array.new(2) { random.rand(1 << 4_000_000) } }
  assert_interruptible(
    product: proc { huge * large }, quotient: proc { huge / large }, modulus: proc { huge % large }, divmod: proc { huge.divmod(-large) },
    power: proc { 7**100_000_000 }, modular: proc { 3.pow(dense[0], dense[1] >> 3_900_000) }, root: proc { Integer.sqrt(huge) },
    gcd: proc { dense[0].gcd(dense[1]) }, rational: proc { Rational(*dense) }, to_s: proc { huge.to_s }, digits: proc { huge.digits(1000) },
    format: proc { format("%d", huge) }, fixed: proc { format("%.2f", huge) }, generate: proc { JSON.generate(huge) }
  )
  assert_interruptible(to_i: proc { digits.to_i }, strict: proc { Integer(digits) }, parse: proc { JSON.parse(digits) })
end

check "a regexp match" do
  text = "#{'a' * 200}cb"
  slow = /^(a*)*\1b(?!a)$/
  assert_interruptible(
    match: proc { slow.match?(text) }, scan: proc { text.scan(slow) }, rindex: proc { text.rindex(slow) },
    split: proc { text.split(slow) }, wide: proc { "é#{text}".sub(/^é(a*)*\1b(?!a)$/, "") }
  )
end

check "very many matches that are each short" do
  lines, pattern = Array.new(3_000_000, "a" * 2000), /a\w{0,20}[@!]/
  assert_interruptible(grep: proc { lines.grep(pattern) }, any: proc { lines.any?(pattern) }, none: proc { lines.each.none?(pattern) })
end

check "another thread may change a String while it is searched" do
  text = "#{'a' * 300_000}!"
  appender = Thread.new { loop { (text << "b").then { Thread.pass } } }
  assert_equal [300_000, 2], [text.index(/(?:a|bc)*\K!/), text.split(/(?:a|bc)*!/, -1).size]
  appender.kill.join
  clearer = Thread.new { text.clear }
  assert_equal true, [nil, 300_001].include?(/(?:a|bc)*!/.match(text)&.[](0)&.size)
  clearer.join
end

check "other threads run during a match, and kill ends it" do
  searcher = Thread.new { /^(a*)*\1b(?!a)$/.match?("#{'a' * 200}cb") }
  sleep 0.01
  assert_equal searcher, searcher.kill.join
end

check "a signal's handler runs during a match" do
  previous = trap(:USR1) { raise IOError, "signalled" }
  signaller = spawn("sleep 0.05; kill -USR1 #{Process.pid}")
  assert_raises(IOError, "signalled") { /^(a*)*\1b(?!a)$/.match?("#{'a' * 200}cb") }
ensure
  Process.wait(signaller)
  trap(:USR1, previous)
end
