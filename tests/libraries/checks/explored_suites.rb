# `rutile/minitest` and `rutile/rspec` report a race as its test's failure, and print a command that replays only that.
require "open3"
require "rbconfig"
require "tmpdir"

COUNTING = <<~RUBY.freeze
  def add = $count = $count.then { it + 1 }

  def count_with(&)
    $count = 0
    Array.new(2) { Thread.new(&) }.each(&:join)
    $count
  end
  LOCK = Mutex.new
RUBY

TIMED = <<~RUBY.freeze
  require "minitest/autorun"
  require "timeout"
  def answer_in_time = Timeout.timeout(0.01) { Thread.new { 42 }.value }

  def count_after_timeout
    $count = 0
    Thread.new { Timeout.timeout(0.01) { add.then { $count -= 1 } } rescue nil }.join
    $count
  end

  class TimedTest < Minitest::Test
    def test_quick = assert_equal(42, answer_in_time)
    def test_interrupted = assert_equal(0, count_after_timeout)
  end
RUBY

MINITEST = <<~RUBY.freeze
  require "minitest/autorun"
  class CountTest < Minitest::Test
    def test_racy = assert_equal(2, count_with { add })
    def test_locked = assert_equal(2, count_with { LOCK.synchronize { add } })
    def test_without_threads = assert(true)
    def test_broken = flunk
  end
RUBY

RSPEC = <<~RUBY.freeze
  require "rspec/autorun"
  RSpec.describe "counting" do
    it("is racy") { expect(count_with { add }).to eq(2) }
    it("is locked") { expect(count_with { LOCK.synchronize { add } }).to eq(2) }
    it("needs no threads") { expect(1).to eq(1) }
    it("is broken") { expect(1).to eq(2) }
  end
RUBY

SETTINGS = { "RUTILE_SCHEDULES" => "20", "RUTILE_SEED" => "1", "RUTILE_BUDGET" => "100" }.freeze

def expect_all(output, *texts) = texts.each { abort "no #{it.inspect} in:\n#{output}" unless output.match?(it) }

{ "minitest" => MINITEST, "rspec" => RSPEC }.each do |framework, tests|
  # RSpec shows a failure with Ripper, which needs a standard library with Prism.
  next if framework == "rspec" && !$LOAD_PATH.resolve_feature_path("prism")

  Dir.mktmpdir do |folder|
    File.write("#{folder}/my tests.rb", COUNTING + tests)
    output, = Open3.capture2e(SETTINGS, RbConfig.ruby, "-rrutile/#{framework}", "#{folder}/my tests.rb")
    expect_all(output, /4 (runs|examples),.* 2 failures/, /The threads race for \$count/, /explored 2 of 4 tests/,
               /not explored, since it fails in the plain order/)
    replayed, = Open3.capture2e(output[/RUTILE_REPLAY=.*/])
    expect_all(replayed, /1 (runs|example),.* 1 failure/, /is preempted at/)
  end
end

# A timeout that fails a test wherever it lands is no race. One that must land between two steps is.
output, = Open3.capture2e(SETTINGS.merge("RUTILE_SCHEDULES" => "100"), RbConfig.ruby, "-rrutile/minitest", "-e", COUNTING + TIMED)
expect_all(output, /2 runs,.* 1 failure/, /^TimedTest#test_interrupted/, /counts on timing: TimedTest#test_quick/)
