class Thread
  class Backtrace
    def self.limit = Primitive.ivar(Primitive, :backtrace_limit) || -1

    class Location
      def inspect = to_s.inspect
    end
  end

  def self.each_caller_location(start = 1, length = nil, **keywords)
    unless keywords.empty?
      raise ArgumentError, "unknown keyword#{"s" if keywords.size > 1}: #{keywords.keys.map(&:inspect).join(", ")}"
    end

    Primitive.caller_slice(start, length)&.each do |location|
      block_given? ? yield(location) : raise(LocalJumpError, "no block given")
    end
    nil
  end
end

class << Primitive
  def checked_backtrace(backtrace)
    return [backtrace] if String === backtrace
    return backtrace if backtrace.nil? || (Array === backtrace && backtrace.all?(String))

    raise TypeError, "backtrace must be an Array of String or an Array of Thread::Backtrace::Location"
  end

  # An exception that overrides `backtrace` is asked whether it has one already.
  def own_backtrace?(error)
    guard_recursion(:backtrace, nil) { |recursive| !recursive && nil != error.backtrace }
  rescue StandardError
    false
  end

  # What `$DEBUG` shows of each `raise`.
  def report_raise(error)
    guard_recursion(:report_raise, nil) do |recursive|
      next if recursive || SystemExit === error

      $stderr.write(join_report(["Exception '#{class_name(error)}' at #{program_position} - ", to_s(error), "\n"]))
    end
  end

  # An exception that overrides `set_backtrace` gets its backtrace through it.
  def offer_backtrace(error, backtrace)
    locations = Primitive.set_ivar(error, :locations, backtrace_locations(backtrace))
    error.set_backtrace(locations.map(&:to_s))
  end

  def caller_slice(start, length)
    if integer_small?(start) && start >= 0 && (nil == length || (integer_small?(length) && length > 0))
      return current_locations(start, length)
    end

    count = start.end + 1 if Range === start && Integer === start.begin && Integer === start.end && start.begin >= 0 && start.end >= start.begin
    slice_locations(current_locations(0, count), start, length)
  end

  # The part that `caller(start, length)` or `caller(range)` means.
  def slice_locations(locations, start, length)
    return locations[start] if Range === start && length.nil?

    start = Primitive.to_long(start)
    length = length.nil? ? locations.size : Primitive.to_long(length)
    raise ArgumentError, "negative level (#{start})" if start < 0
    raise ArgumentError, "negative size (#{length})" if length < 0

    length == 0 ? [] : locations[start, length]
  end
end
