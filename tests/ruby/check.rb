# The assertions of the project's Ruby tests. A failed check is reported, and the script then exits with status 1.
class CheckFailed < Exception # rubocop:disable Lint/InheritException -- code under test must not rescue it
end

$failed_checks = 0
at_exit { exit 1 if $failed_checks > 0 }

def check(what)
  yield
rescue CheckFailed, StandardError, ScriptError => error
  $failed_checks += 1
  $stderr.puts "FAILED: #{what}", "  #{error.message} (#{error.class})", error.backtrace.first(5).map { "  #{it}" }
end

def assert(condition, message = "expected a true value")
  raise CheckFailed, message unless condition
end

def assert_equal(expected, actual)
  raise CheckFailed, "expected #{expected.inspect}, got #{actual.inspect}" unless expected == actual
end

def assert_raises(error_class, message = nil)
  yield
rescue error_class => error
  assert message.nil? || message === error.message, "expected #{message.inspect}, got #{error.message.inspect}"
  error
else
  raise CheckFailed, "expected #{error_class}, but nothing was raised"
end
