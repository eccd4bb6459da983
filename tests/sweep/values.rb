# The receivers, arguments and blocks of the sweep, as source text. In the last two, `r` is the receiver.
require "stringio"
require "strscan"

# Changes `target`, if it can be changed, in a way that invalidates what a method has read of it.
def sabotage(target, grows)
  target = target.string if StringIO === target || StringScanner === target
  case target
  when String then grows && target.size < 10_000 ? target << ("é" * 200) : target.clear
  when Array then grows && target.size < 10_000 ? target.concat([0] * 200) : target.clear
  when Hash then grows ? target.compare_by_identity.rehash : target.clear
  when Set, Queue then target.clear
  end
end

# It converts to anything, and changes its target on the way.
class Saboteur
  { to_int: 2, to_f: 2.0, to_r: 2r, to_str: "b", to_s: "b", inspect: "b", to_ary: [1], to_a: [1], to_hash: { 1 => 2 },
    coerce: [1, 2], hash: 1, eql?: true, "==": false, "===": true, "<=>": -1, "+": 1, call: 1 }.each do |name, result|
    define_method(name) { |*| sabotage(@target, @grows).then { result } }
  end

  def initialize(target, grows)
    @target = target
    @grows = grows
  end
end

def with_saboteurs(array) = array.tap { 3.times { array << Saboteur.new(array, false) } }

RECEIVERS = <<~'RUBY'.lines(chomp: true)
  +""
  "żółw b\n" * 9
  +"ab\xff\xe3\x81"
  "a\0b\0\xd8".dup.force_encoding("UTF-16LE")
  "\x82\xa0b\x82".dup.force_encoding("Shift_JIS")
  :żb
  []
  (1..40).to_a
  [[1, "b"], [nil, 2.5], [[3], :c]]
  with_saboteurs([1, 2] * 9)
  [1].tap { it << it }
  (1..20).to_h { [it, "v"] }
  Hash.new { |hash, _| hash.clear }.update("b" => 1, [1] => 2)
  Set.new(1..20)
  0
  -7
  -(2**62)
  2**63
  -2.5
  Float::NAN
  1e308
  Rational(-7, 3)
  Complex(1, -2.5)
  1..9
  (-(2**63))...(2**63)
  1.5..Float::INFINITY
  (..3)
  "a".."zz"
  1.step(20, 3)
  [1, 2, 3].each
  (1..9).lazy
  [1].each + [2]
  Enumerator.product([1, 2], [3])
  /(?<n>ż)(b)?|x*/
  /(?<n>ż)(x)?/.match("aż b")
  Time.at(1_700_000_000, 5, :nsec, in: "+02:00")
  Time.utc(-(10**12))
  Struct.new(:b, :c).new(1, [2])
  Data.define(:b).new(1)
  Class.new { def b(*) = 1 }
  Module.new
  Object.new
  nil
  proc { |a, (b, *c), d: 1| [a, b, c, d] }
  1.method(:+)
  Array.instance_method(:first)
  Object.new.instance_eval { binding }
  KeyError.new("b", key: 1)
  Random.new(1)
  Encoding::UTF_16
  Encoding::Converter.new("UTF-8", "EUC-JP")
  Fiber.new { Fiber.yield }
  Thread.new { 1 }.join
  Mutex.new
  Monitor.new
  ConditionVariable.new
  SizedQueue.new(2) << 1
  ObjectSpace::WeakMap.new
  ObjectSpace::WeakKeyMap.new
  Channel.new(2) << 1
  Tensor.zeros(2, 3)
  Cancellation::Source.new
  Cancellation::Source.new(nil, 0.001).token
  ThreadGroup.new
  true
  caller_locations(0).first
  SystemCallError.new(2)
  NameError.new("b", :b)
  Module.new { refine(Array) { def b = 1 } }.refinements.first
  File.open("scratch", "w+").tap { it.write("żółw b\n" * 9) && it.rewind }
  File.open("scratch", "w+b:UTF-16LE:UTF-8").tap { it.write("żółw b\n" * 9) && it.rewind }
  File.stat(".")
  Dir.new(".")
  StringIO.new("żółw b\n" * 9)
  StringScanner.new("żółw b" * 9).tap { it.scan(/(ż)(x)?/) }
RUBY

# Only their own singleton methods are called.
MODULES = %w[Array Channel Class Complex Data Encoding Encoding::Converter Enumerator Exception Fiber Hash Integer Kernel
             Marshal Math Module Proc Random Range Regexp Set String StringIO Struct Symbol SystemCallError Tensor Time].freeze

# These act on the system, or on the sweep itself.
LEFT_OUT = %i[` abort at_exit autoload exec exit exit! fork gem load open require require_relative spawn system test trap
              chdir chmod chown fcntl ioctl reopen syscall default_external= default_internal= set_scheduler].freeze

ARGUMENTS = <<~'RUBY'.lines(chomp: true)
  r
  nil
  true
  0
  1
  3
  37
  -1
  -3
  2**31
  -(2**31)
  (2**62) - 1
  -(2**62)
  (2**63) - 1
  -(2**63)
  2**64
  -0.0
  1.5
  1e308
  Float::NAN
  -Float::INFINITY
  Rational(1, 3)
  Complex(0, 1)
  +""
  +"b"
  +"ż-a^\\"
  +"\xff"
  "\xff\0".b
  "b".encode("UTF-16LE")
  +"UTF-32BE"
  +"%*2$.9999999999s %-10N \\k<n>\\9"
  +"@9999999999999999999X*U"
  +"1e9999999999r"
  :b
  :+
  []
  [nil, [1, 2], "b"]
  [1].tap { it << it }
  { 1 => 2, "b" => nil }
  1..2
  (-2..)
  3..-9
  (-(2**63))..((2**63) - 1)
  0.5..1e30
  (9..).step(-(2**62))
  //
  /(ż)|\b/
  Encoding::UTF_16BE
  String
  Comparable
  BasicObject.new
  ->(*) { r }
  Saboteur.new(r, false)
  Saboteur.new(r, true)
RUBY

BLOCKS = <<~RUBY.lines(chomp: true)
  nil
  nil
  nil
  proc { |first| first }
  proc { sabotage(r, false) }
  proc { sabotage(r, false).then { 1 } }
  proc { sabotage(r, true).then { -1 } }
  proc { |first| sabotage(first, false).then { nil } }
  proc { r.freeze.then { "b" } }
RUBY
