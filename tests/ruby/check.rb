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

# Stricter than `==`: a number must have the expected class too, also inside Arrays and Hashes.
def assert_equal(expected, actual)
  return if expected == actual && same_classes_of_numbers?(expected, actual)

  raise CheckFailed, "expected #{expected.inspect}, got #{actual.inspect}"
end

# For two values that are `==`. It does not recurse, since they may be very deep or contain themselves.
def same_classes_of_numbers?(expected, actual)
  pairs = [[expected, actual]]
  partners = {}.compare_by_identity
  until pairs.empty?
    left, right = pairs.pop
    next if left.equal?(right)

    case left
    when Numeric then return false unless right.instance_of?(left.class)
    when Array, Hash
      pairs.concat(paired_items(left, right)) if (partners[left] ||= Set.new.compare_by_identity).add?(right)
    end
  end
  true
end

# Keys need no check, since a Hash tells them apart by `eql?`.
def paired_items(left, right)
  return left.zip(right) if Array === left && Array === right
  return left.map { |key, item| [item, right[key]] } if Hash === left && Hash === right

  []
end

def assert_raises(error_class, message = nil)
  yield
rescue error_class => error
  assert message.nil? || message === error.message, "expected #{message.inspect}, got #{error.message.inspect}"
  error
else
  raise CheckFailed, "expected #{error_class}, but nothing was raised"
end
