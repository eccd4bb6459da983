require_relative "../check"
require "coverage"
require "tmpdir"

def measure(source, **modes)
  Dir.mktmpdir do |folder|
    File.binwrite(path = File.join(folder, "measured.rb"), source)
    Coverage.start(**modes)
    load path
    yield path if block_given?
    Coverage.result.fetch(path)
  end
end

check "lines are counted where their first step is" do
  source = <<~RUBY
    def covered(number)
      result = {
        size: number.abs
      }
      return result if number > 1

      nil
    ensure
      result.freeze
    end
    covered(1)
    covered(2)
  RUBY
  expected = { lines: [1, nil, 2, nil, 2, nil, 1, nil, 2, nil, 1, 1] }
  assert_equal expected, measure(source, lines: true)
  assert_equal expected, measure("\uFEFF#{source.gsub("\n", "\r\n")}", lines: true)
end

check "each kind of branch is counted, also in code that gets hot" do
  branches = measure(<<~RUBY, branches: true)[:branches]
    index = 0
    while index < 9000
      index += 1
      text = (index.to_s if index.even?)
      text&.size
      case index % 3
      when 0 then :none
      end
      case text
      in nil then 0
      else 1
      end
    end
  RUBY
  counts = branches.map { |decision, arms| [decision[0], arms.map { |arm, count| [arm[0], count] }] }
  assert_equal [[:while, [[:body, 9000]]], [:if, [[:then, 4500], [:else, 4500]]], [:"&.", [[:then, 4500], [:else, 4500]]],
                [:case, [[:when, 3000], [:else, 6000]]], [:case, [[:in, 4500], [:else, 4500]]]], counts
  assert_equal [[:then, 3, 4, 10, 4, 20], [:else, 4, 4, 10, 4, 35]], branches.fetch([:if, 2, 4, 10, 4, 35]).keys
end

check "a method is counted for each class and name that it has, and an alias with its original" do
  methods = measure(<<~RUBY, methods: true)[:methods]
    class Measured
      %i[one two].each { define_method(it) { 1.times { nil } } }
      def three = 3
      alias four three
    end
    2000.times { Measured.new.one + Measured.new.four }
  RUBY
  assert_equal({ one: 2000, two: 0, three: 2000 }, methods.transform_keys { it[1] })
  assert_equal 2000, methods[[Measured, :three, 3, 2, 3, 15]]
end

check "a line is listed once by oneshot_lines, also after a clear" do
  result = measure("def once(go)\n  return unless go\n  go\nend\nonce(false)\n", oneshot_lines: true) do |path|
    assert_equal({ oneshot_lines: [1, 5, 2] }, Coverage.result(stop: false, clear: true)[path])
    once(true)
  end
  assert_equal({ oneshot_lines: [3] }, result)
end

check "nothing is counted while it is suspended" do
  result = measure("def paused\n  1\nend\n", lines: true) do
    Coverage.suspend
    paused
    Coverage.resume
    paused
  end
  assert_equal({ lines: [1, 1, nil] }, result)
end

check "a stub has the lines that would be counted" do
  source = "# note\ndef stubbed\n  1\nend\n"
  measure(source, lines: true) { assert_equal [nil, 0, 0, nil], Coverage.line_stub(it) }
end

if defined?(Thread::Isolated)
  check "lines that run in another heap are counted" do
    result = measure("def elsewhere\n  1\nend\n", lines: true) { Thread::Isolated.new { 3.times { elsewhere } }.join }
    assert_equal({ lines: [1, 3, nil] }, result)
  end
end
