require_relative "../ruby/check"
require "open3"
require "rbconfig"

RUTILE = RbConfig.ruby
CRUBY = ENV.fetch("RUTILE_RUBY")

# What a program in programs/ prints. It must succeed.
def output_of(ruby, program, *arguments)
  output, errors, status = Open3.capture3(ruby, File.join(__dir__, "programs", program), *arguments)
  assert status.success? && !output.empty?, "#{program} #{arguments.join(' ')} failed on #{ruby}: #{errors}"
  output
end

def assert_same_lines(expected, actual)
  expected.lines.zip(actual.lines) { |pair| assert_equal(*pair) }
  assert_equal expected, actual
end
