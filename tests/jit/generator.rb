# Writes a program whose hot code meets overflow, new types, redefinitions and early exits: generator.rb SEED.
# The program prints a digest of its results and backtraces, so any engine must print the same.
class Generator
  METHODS = 7
  LOCALS = %w[a b c d].freeze
  LITERALS = %w[0 1 2 3 -1 -7 31 64 1000003 4611686018427387903 -4611686018427387904 0.5 -2.25 0.0 1e300].freeze
  ODD_VALUES = ["nil", "true", ":name", "2**62", "-(2**64)", "1.5", "-0.0", "1e-320", "Float::NAN", "Amount.new(3)", "3r"].freeze

  def initialize(seed)
    @random = Random.new(seed)
    @names = 0
  end

  def program
    <<~RUBY
      $VERBOSE = nil
      LIMIT = 5
      Point = Struct.new(:x, :y)
      class Amount
        attr_accessor :cents
        def initialize(cents) = @cents = cents
        def +(other) = Amount.new(cents + 1)
        def ==(other) = true
        def coerce(other) = [other, cents]
        def inspect = "Amount(\#{cents.inspect})"
        alias to_s inspect
      end
      class Base
        attr_accessor :p
        def initialize = (@p, @q, @list, @table = 1, 2, [1, 2, 3], { 1 => 2 })
        def inspect = [@p, @q, @r, @list, @table].inspect
        def twice(value) = yield(value) && yield(1)
        def keep(&block) = @kept = block
        def pass(value, &) = twice(value, &)
        def guarded
          yield
        ensure
          @q = 7
        end
        #{Array.new(METHODS) { |index| definition(index) }.join("\n")}
      end
      module Extra
        #{override}
      end
      class Derived < Base
        def initialize = (@r = 0; super)
        #{override}
      end
      subjects = [Base.new]
      odd = [#{Array.new(3) { pick(ODD_VALUES) }.join(", ")}]
      digest = 0
      Integer(ARGV.fetch(0)).then do |rounds|
        rounds.times do |round|
          phase = round * 12 / rounds
          if round * 12 % rounds < 12
            puts digest
            case phase
            #{(3..11).map { |phase| "when #{phase}\n#{event}" }.join("\n")}
            end
          end
          subject = subjects[round % subjects.size]
          first = phase > 4 && round % 5 == 0 ? odd[round % 3] : round - 20
          second = phase > 6 && round % 3 == 0 ? round * 0.25 : round % 9
          #{METHODS}.times do |index|
            text = begin
              case index
              #{Array.new(METHODS) { |index| "when #{index} then subject.m#{index}(first, second)" }.join("\n")}
              end.inspect
            rescue StandardError => error
              "\#{error.class} \#{error.backtrace.join}"
            end
            text += subject.inspect
            puts "\#{round} \#{index} \#{text}" if ARGV[1]
            digest = (digest * 31 + text.sum(32) * text.size) % 1_000_000_007
          end
        end
      end
      puts digest
    RUBY
  end

  private

  def pick(choices) = choices[@random.rand(choices.size)]
  def one_of(*makers) = pick(makers).call
  def local = pick(@locals)

  def definition(index, tail = nil)
    @callable = index
    @locals = LOCALS
    @exits = ["return"]
    signature = pick(["a, b, c: 3, d: a", "a, b = 2, c: 1, d: 0, **", "a, b, *rest, c: 2, d: rest.size, &block"])
    "def m#{index}(#{signature})\n#{statements(2)}\n#{tail || value(2)}\nend"
  end

  def override = definition(@random.rand(METHODS), pick(["super(a, b)", "super(b, a, c: d)", "[super(a, 1), c].first"]))

  def event
    one_of(
      -> { "Base.class_eval do\n#{definition(@random.rand(METHODS))}\nend" },
      -> { "subjects << Derived.new" },
      -> { "Base.prepend(Extra)" },
      -> { "Object.const_set(:LIMIT, #{pick(LITERALS)})" },
      -> { "subjects << Base.new.extend(Extra)" },
      -> { "subjects.first.instance_variable_set(:@late#{@names += 1}, 1)" },
      -> { "subjects << Base.new.freeze" },
      -> { "GC.start" },
      -> { pick(["Integer.define_method(:^) { |_| 5 }", "Float.define_method(:-) { |_| 0.75 }", "Integer.define_method(:abs) { 9 }"]) }
    )
  end

  def statements(depth) = Array.new(1 + @random.rand(3)) { statement(depth) }.join("\n")

  def statement(depth)
    return "#{local} = #{value(2)}" if depth.zero?

    inner = depth - 1
    one_of(
      -> { "#{local} = #{value(3)}" },
      -> { "#{local} #{pick(%w[+= -= ||= &&=])} #{value(1)}" },
      -> { "#{local}, #{local} = #{value(1)}, #{value(1)}" },
      -> { "#{local}, #{local} = @list" },
      -> { "#{pick(%w[@p @q @r self.p])} = #{pick(["#{@random.rand(9)}", "(#{condition(1)} ? 1.5 : 4)"])}" },
      -> { "#{pick(%w[@list @table])}[#{@random.rand(-2..3)}] = #{condition(1)} ? 2 : 0.5" },
      -> { "if #{condition(2)}\n#{statements(inner)}\nelse\n#{statements(inner)}\nend" },
      -> { "case #{value(1)}\nwhen 0, 1\n#{statement(inner)}\nwhen Float\n#{statement(inner)}\nwhen nil, 5..9\n#{statement(inner)}\nend" },
      -> { "#{pick(@exits)} #{value(1)} if #{condition(1)}" },
      -> { "raise ArgumentError if #{condition(1)} && #{condition(1)}" },
      -> { "begin\n#{statements(inner)}\nrescue StandardError\n#{statement(inner)}\nend" },
      -> { "begin\n#{statements(inner)}\nensure\n#{statement(0)}\nend" },
      -> { while_loop(inner) },
      -> { "#{local} = #{iteration(inner)}" },
      -> { "keep { #{local} = #{value(1)} }\n#{statement(inner)}\n@kept.call" },
      -> { "binding.local_variable_set(:#{local}, #{value(1)}) if #{condition(1)}" },
      -> { "#{local} = catch(:done) #{block(0) { "#{statements(inner)}\nthrow :done, #{value(1)} if #{condition(1)}" }}" }
    )
  end

  def while_loop(depth)
    counter = "i#{@names += 1}"
    body = inside([], %w[break next]) { statements(depth) }
    "#{counter} = 0\nwhile (#{counter} += 1) < #{2 + @random.rand(3)}\n#{body}\nend"
  end

  def iteration(depth)
    call, count, rest = pick([
      ["3.times", 1], ["@list.map", 1, ".last"], ["(1..3).sum", 1], ["[a, b].each_with_index", 2, ".size"],
      ["[[a, 1], [2, b]].any?", 2], ["twice(c)", 1], ["pass(d)", 1], ["guarded", 0], ["@list.inject(0)", 2],
      ["1.step(5, 2).count", 1], ["Fiber.new(&proc", 0, ").resume"], ["lambda", 1, ".call(b)"]
    ])
    "(#{call} #{block(count) { "#{statements(depth)}\n#{value(1)}" }}#{rest})"
  end

  def block(count, &)
    names = Array.new(count) { "x#{@names += 1}" }
    "{ |#{names.join(", ")}|\n#{inside(names, %w[break next], &)}\n}"
  end

  def inside(names, exits)
    outer = [@locals, @exits]
    @locals += names
    @exits |= exits
    yield
  ensure
    @locals, @exits = outer
  end

  def condition(depth)
    one_of(
      -> { "(#{value(depth)} #{pick(%w[< <= > >= == !=])} #{value(depth - 1)})" },
      -> { "#{local}.#{pick(%w[nil? zero? is_a?(Integer) is_a?(Numeric) positive?])}" },
      -> { "(#{local} % #{2 + @random.rand(9)} == 1)" },
      -> { "!#{local}" }
    )
  end

  def value(depth)
    return one_of(-> { local }, -> { local }, -> { local }, -> { pick(LITERALS) }, -> { pick(%w[@p @q p LIMIT 1 2]) }) if depth <= 0

    left = -> { value(depth - 1) }
    one_of(
      -> { "(#{left.call} #{pick(%w[+ + - -])} #{left.call})" },
      -> { "(#{left.call} #{pick(%w[* / %])} #{pick(LITERALS - %w[0])})" },
      -> { "(#{left.call} #{pick(%w[* / %])} #{left.call} % 1009)" },
      -> { "(#{left.call}.to_i #{pick(%w[& | ^])} #{local}.to_i)" },
      -> { "(#{left.call}.to_i #{pick(%w[<< >>])} #{pick(["(#{local}.to_i & 63)", "-1", "3", "61", "64"])})" },
      -> { "(#{left.call}).#{pick(%w[abs -@ to_f to_i floor round])}" },
      -> { "(#{condition(depth - 1)} ? #{left.call} : #{left.call})" },
      -> { "(#{pick(%w[@list @table])}[#{local}.to_i % 7 - 3] || #{left.call})" },
      -> { "[#{left.call}, #{left.call}].#{pick(%w[first last max min pop sum])}" },
      -> { "\"\#{#{local}}:\#{#{left.call}}\".size" },
      -> { "#{pick(["Point.new(#{left.call}, 1).x", "Amount.new(#{left.call}).cents", "{ k: #{left.call} }.fetch(:k)"])}" },
      -> { call(left) },
      -> { call(left) }
    )
  end

  def call(argument)
    return argument.call if @callable.zero?

    # Only the first few are called, which bounds the work of one round.
    name = "m#{@random.rand([@callable, 2].min)}"
    one_of(
      -> { "#{name}(#{argument.call}, #{argument.call})" },
      -> { "#{name}(#{argument.call}, 1, #{pick(%w[c d])}: #{argument.call})" },
      -> { "#{name}(*[#{argument.call}, 2], **{ c: #{local} })" },
      -> { "send(:#{name}, #{argument.call}, #{local})" }
    )
  end
end

puts Generator.new(Integer(ARGV.fetch(0))).program
