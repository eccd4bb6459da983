# Runs CRuby's own tests of Ractor, each in a process of its own, on this Ruby and on CRuby, and compares the passes.
#
#   rutile tests/ractor/score.rb CRUBY TEST_RACTOR_RB [LINE...]
#
# The file is bootstraptest/test_ractor.rb of Ruby 4.0, as github.com/eregon/ractor-shim carries it in `test/`.
require "rbconfig"
require "tmpdir"

SECONDS = Integer(ENV.fetch("SECONDS_PER_TEST", 60))
# The tests that expect a refusal which Rutile lifts, by the comment above each.
LIFTED = [
  /\AAccess to global-variables are prohibited/,
  /\Aivar in shareable-objects are not allowed/,
  /\Aand instance variables of classes\/modules are accessible if/,
  /cvar in shareable-objects are not allowed/,
  /non-shareable (objects via |objects into )?constants/,
  /\AThe correct constant path shall be reported/,
  /\Adefine_method is not allowed/,
  /\AObjectSpace.each_object can not handle/,
  /\ACan not trap with not isolated Proc/,
  /\ARactor::IsolationError cases/
].freeze

Test = Struct.new(:line, :title, :code, :expected, :frozen_string_literal)

# Evaluates the file, to collect its tests without running them.
class Collector
  attr_reader :tests

  def initialize(path)
    @lines = File.readlines(path, chomp: true)
    @tests = []
    instance_eval(@lines.join("\n"), path)
  end

  def assert_equal(expected, code, frozen_string_literal: nil)
    line = caller_locations.find { |place| place.path != __FILE__ }.lineno
    title = @lines.first(line - 1).reverse.take_while { |text| text.start_with?("#") }.last.to_s.delete_prefix("# ")
    @tests << Test.new(line, title, code, expected, frozen_string_literal)
  end
  alias assert_match assert_equal

  def assert_normal_exit(code) = assert_equal(//, code)
end

def passes?(ruby, test)
  Dir.mktmpdir do |folder|
    header = test.frozen_string_literal.nil? ? "" : "# frozen_string_literal: #{test.frozen_string_literal}\n"
    File.write("#{folder}/test.rb", "#{header}Warning[:experimental] = false; def skip(value) = print(value) || exit\nprint(begin; #{test.code}; end)\n")
    pid = spawn(ruby, "test.rb", chdir: folder, in: File::NULL, out: "#{folder}/out", err: "#{folder}/err")
    waiter = Process.detach(pid)
    Process.kill(:KILL, pid) unless waiter.join(SECONDS)
    output = File.read("#{folder}/out")
    passed = waiter.value.success? && test.expected === output
    warn "line #{test.line}: #{output[0, 200].inspect} #{File.read("#{folder}/err")[0, 400]}" if !passed && ARGV.size > 2
    passed
  end
end

abort "usage: rutile #{$PROGRAM_NAME} CRUBY TEST_RACTOR_RB [LINE...]" if ARGV.size < 2
tests = Collector.new(ARGV[1]).tests
tests.select! { |test| ARGV.include?(test.line.to_s) } if ARGV.size > 2
valid = tests.select { |test| passes?(ARGV[0], test) }
lifted, counted = valid.partition { |test| LIFTED.any? { |title| title.match?(test.title) } }
failed = counted.reject { |test| passes?(RbConfig.ruby, test) }
failed.each { |test| puts "line #{test.line} fails: #{test.title}" }
puts "CRuby passes #{valid.size} of #{tests.size}, of which #{lifted.size} expect a refusal that Rutile lifts."
puts format("Rutile passes %d of the other %d (%.1f%%).", counted.size - failed.size, counted.size, 100 - (100.0 * failed.size / counted.size))
