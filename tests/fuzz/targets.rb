require "json"
require "rbconfig"
require "zlib"
require_relative "../ruby/http/fixtures/server"

# A target has valid `samples`, the WORDS of its format, and `feed`, which may raise only its REFUSALS.
class Target
  REFUSALS = [].freeze
  WORDS = ["\0", "\x01", "\xff\xff\xff\xff\x0f", "\xff" * 9].freeze
  BATCH = 1000
  TIMEOUT = 0.05

  def self.utf8(input) = input.force_encoding(Encoding::UTF_8)
end

class Compiler < Target
  REFUSALS = [SyntaxError, EncodingError].freeze
  WORDS = ["(break)", "(next 1)", "(redo)", "(retry)", "(return)", "yield", "super", "it", "_1", "*", "**", "&", "...", "&.", "nil",
           "@a", "$1", "A::B", "a, (b, *c) = d", "a[*b] ||= 1", "(a rescue b)", "(a in [b, *] | { c: })", "defined?(a)", "(a..b)",
           "\"\#{a}\"", "/(?<a>é)/ =~ b", "-> { it }", "(begin; a; ensure; b; end)", "(a while b)", "(class << a; end)", "\n"].freeze

  def self.samples = Dir["#{__dir__}/../ruby/language/*.rb"].flat_map { File.binread(it).scan(/^(?:check|def|class) .*?^end$/m) }

  # The whole text is compiled before its first line leaves it.
  def self.feed(input) = catch(:compiled) { eval(utf8("throw(:compiled);\n".b + input)) }
end

class Pattern < Target
  REFUSALS = [RegexpError, ArgumentError, EncodingError].freeze
  WORDS = <<~'WORDS'.split.freeze
    ( ) (?: (?<n> (?<= (?<! (?= (?> (?~ (?i) (?x) (?(1) [ ] [^ && - [[:alpha:]] * +? ?+ {2,3} {,9} | ^ $ . \ \1 \k<n> \k<-1>
    \g<0> \g<n> \b \G \K \R \X \h \p{Greek} \P{^L} \u{17c} \xff \0 \c \M- ß é
  WORDS

  def self.samples
    ['(?<n>a|é)+\k<n>\g<n>?', '\A(?i:straße)\s*(\d{1,3})(?:\.\d+)?\z', '[a-z&&[^aeiou]\p{Han}[:digit:]]{2,}?', '(?<=a|bc)(?!x)\w++\b',
     "(?x) a # note\n (b)? (?(1)c|d)", '(?~ab)\R\X\K.', '(\((?>[^()]|\g<1>)*\))', '\u{61 62}\x41\101\cA\e(?#note)']
  end

  def self.feed(input)
    pattern = Regexp.new(input.size.even? ? utf8(input) : input, input.sum % 8)
    ["aéé Straße 12.5\r\n(a(b))bcd", "abAA", ""].each { it.gsub(pattern, '\0\1') && it.rindex(pattern) }
    [pattern.inspect, pattern.to_s, pattern.names]
  end
end

class Pack < Target
  REFUSALS = [ArgumentError, TypeError, RangeError, EncodingError].freeze
  # Without `p` and `P`, which read whatever address they are given.
  WORDS = "aAZbBhHuMmUwcCsSiIlLqQjJnNvVdfeEgGxX@*<>!_#09".chars.freeze
  ITEMS = [[1, -1, 2**64, 0x10ffff, 1.5] * 4, ["é", "", "\xff0101", "a b=\n" * 30] * 4].freeze

  def self.samples = ["C2 s>l!<Q w U*", "a3A*Z5", "B9h*m0", "u45M9m", "x2X@4n", "dEg # note\nN"]

  def self.feed(input)
    template = input.delete("pP")
    input.sum.even? ? ITEMS[input.size % 2].pack(template) : "#{input}=41=\nQUJD\xf0\x9f\x80".b.unpack(template)
  end
end

class Format < Target
  REFUSALS = [ArgumentError, TypeError, RangeError, KeyError, EncodingError].freeze
  WORDS = "% %% * $ 1$ *2$ . # + - 0 20 <a> {a} b B o x X d e E f g G a c p s é".split.push(" ").freeze
  ITEMS = [[1, -255, 2**70], [-1.5e300, 5e-324, Float::NAN], [Rational(-1, 3), 7, "é"], [{ a: -12 }]].freeze

  def self.samples = ["%-+08.3f|%#x|%s", "%2$*1$d %3$p", "%<a>#010b %{a}", "% .10g %a %c", "%.*e%%"]
  def self.feed(input) = format(utf8(input), *ITEMS[input.sum % ITEMS.size])
end

class Marshalled < Target
  # Loading calls methods of the classes that the input names, with whatever it holds.
  REFUSALS = [StandardError].freeze
  WORDS = %W[0 T i\x06 i\x04 l+ f " : ; @\x00 @\x06 \[ { } I C e o S u U c m / d \x06:\x06ET :\x0aArray :\x0aRange :\x09Time].freeze
  Point = Struct.new(:x, :y)
  Pair = Data.define(:left, :right)

  def self.samples
    [[1, -300, 2**70, 1.5, :é, "é", "a".encode("UTF-16LE")], [].tap { it << it << (+"s").then { |text| [text, text] } }, Hash.new(1).update(a: {}),
     { "k" => 1 }.compare_by_identity, 1...9, /a+/i, Rational(1, 3), Complex(1, 2.5), Time.at(1, 5, :nsec, in: "+02:00"), Set[1, [2]],
     Point.new(1, String), Pair.new(1, Kernel), KeyError.new("k"), Object.new.extend(Comparable), Random.new(1)].map { Marshal.dump(it) }
  end

  def self.feed(input) = Marshal.load(input).then { [it.inspect, it.hash, Marshal.dump(it)] }
end

# A message is a typed graph and never bytes, so Marshal turns the bytes into odd objects to send.
class Message < Marshalled
  def self.feed(input) = (Channel.new(1) << Marshal.load(input)).receive.then { [it.inspect, it.hash] }
end

class Json < Target
  REFUSALS = [JSON::JSONError, EncodingError].freeze
  WORDS = %w[{ } \[ \] , : " \u \ud83d \udc00 \n /* */ // - . e E+ 1e999 NaN -Infinity null true é].push("\\").freeze

  def self.samples = ['{"a": [1, -2.5e-3, true, null], "é": {"b": ""}}', '["\ud83d\ude00\t\u00e9\/", 123456789012345678901234567890]', "/* c */ [[], {}]"]

  def self.feed(input)
    value = JSON.parse(utf8(input), allow_nan: input.sum.odd?, symbolize_names: input.size.odd?)
    [JSON.generate(value, ascii_only: true), JSON.pretty_generate(value)]
  end
end

class Http < Target
  REFUSALS = [Errno::EPIPE, Errno::ECONNRESET, Errno::ENOTCONN].freeze
  WORDS = ["\r\n", "\n", "\r", " ", "\t", ":", ";", ",", "%", "*", "0\r\n\r\n", "ffffffffffffffff", "chunked", "HEAD", "HTTP/1.0",
           "Content-Length: 3\r\n", "Transfer-Encoding: chunked\r\n", "Connection: close\r\n", "http://[::1]:80"].freeze
  BATCH = 300
  TIMEOUT = 5

  def self.samples
    ["GET /a%20b?q=1 HTTP/1.1\r\nHost: test:80\r\nCookie: a=1\r\n\r\nGET http://test/ HTTP/1.0\r\n\r\n",
     "POST / HTTP/1.1\r\nHost: test\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\nhello",
     "PUT / HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n3;x=y\r\nabc\r\n10\r\n0123456789abcdef\r\n0\r\nTrailer: 1\r\n\r\n"]
  end

  def self.call(env) = [200, {}, [env["rack.input"].read]]

  def self.port
    @port ||= Queue.new.tap { |ports| Thread.new { Rutile::HTTP.serve(port: 0, workers: 1, ready: ports.method(:push)) { Http } } }.pop
  end

  def self.feed(input)
    answer = TCPSocket.open("127.0.0.1", port) { |socket| (socket << input).tap(&:close_write).read }
    raise "the server failed" if answer.include?("HTTP/1.1 500 ") && !input.include?("HTTP/1.1 500 ")
  end
end

# The checksum is made anew, so that the damage gets past it.
class ReplayToken < Target
  PROGRAM = File.expand_path("../../examples/race.rb", __dir__)
  BATCH = 10
  TIMEOUT = 30

  def self.samples
    report = IO.popen([RbConfig.ruby, "--explore", "--seed=1", PROGRAM], err: %i[child out], &:read)
    [report[/--replay=(\S+)/, 1].tr("-_", "+/").unpack1("m").byteslice(4..)]
  end

  def self.feed(input)
    token = [[Zlib.crc32(input), input].pack("Va*")].pack("m0").tr("+/", "-_").delete("=")
    system(RbConfig.ruby, "--replay=#{token}", PROGRAM)
    raise "it ended with #{$?}" unless $?.exited?
  end
end

TARGETS = { "compiler" => Compiler, "regexp" => Pattern, "pack" => Pack, "format" => Format, "marshal" => Marshalled,
            "message" => Message, "json" => Json, "http" => Http, "replay" => ReplayToken }.freeze
