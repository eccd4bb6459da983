# What compiled pattern matching and `when *list` call.
class << Primitive
  def pattern_array(answer) = Array === answer || raise(TypeError, "deconstruct must return Array")
  def pattern_hash(answer) = Hash === answer || raise(TypeError, "deconstruct_keys must return Hash")

  def no_matching_pattern(value, reason = nil, subject = nil, detail = nil)
    shown = Primitive.inspect(value)
    raise NoMatchingPatternError, shown unless reason

    message = "#{shown}: #{pattern_mismatch(reason, Primitive.inspect(subject), subject, detail)}"
    raise NoMatchingPatternKeyError.new(message, key: detail, matchee: subject) if reason == :key

    raise NoMatchingPatternError, message
  end

  def pattern_mismatch(reason, shown, subject, detail)
    case reason
    when :case_equal then "#{shown} === #{Primitive.inspect(detail)} does not return true"
    when :guard then "guard clause does not return true"
    when :deconstruct, :deconstruct_keys then "#{shown} does not respond to ##{reason}"
    when :length then "#{shown} length mismatch (given #{subject.size}, expected #{detail})"
    when :minimum_length then "#{shown} length mismatch (given #{subject.size}, expected #{detail}+)"
    when :find then "#{shown} does not match to find pattern"
    when :key then "key not found: #{detail.inspect}"
    when :empty then "#{shown} is not empty"
    when :rest then "rest of #{shown} is not empty"
    end
  end

  def any_case_equal?(patterns, value) = patterns.any? { |pattern| pattern.__send__(:===, value) }
  def any_truthy?(values) = values.any?
  def any_rescues?(classes, error) = classes.any? { |handler| rescues?(handler, error) }
  def named_capture(match, name) = match && match[name]
end
