# The text of Exception#full_message, which is also how an uncaught error is shown.
class << Primitive
  def highlight_option(value)
    return value || false if value.nil? || true == value || false == value

    raise ArgumentError, "expected true or false as highlight: #{value.inspect}"
  end

  def decorated_message(error_class, message, highlight)
    name = Primitive.module_name(error_class)
    if message.empty?
      title = Primitive.identical?(error_class, RuntimeError) ? +"unhandled exception" : error_class.to_s
      return highlight ? "\e[1;4m#{title}\e[m" : title
    end

    name = nil if name&.start_with?("#")
    first, newline, rest = message.b.partition("\n").map { |part| part.force_encoding(message.encoding) }
    newline = "" if rest.empty?
    return "#{first}#{" (#{name})" if name}#{newline}#{rest}" unless highlight

    title = name ? "\e[1m#{first} (\e[1;4m#{name}\e[m\e[1m)\e[m" : "\e[1m#{first}\e[m"
    "#{title}#{newline}#{rest.split("\n", -1).map { |line| line.empty? ? line : "\e[1m#{line}\e[m" }.join("\n")}"
  end

  def exception_report(error, highlight, innermost_last, options)
    chain = [error]
    while Exception === (cause = chain.last.cause) && chain.none? { |seen| Primitive.identical?(seen, cause) }
      chain << cause
    end
    sections = chain.map { |link| exception_section(link, highlight, innermost_last, options) }
    return join_report(sections) unless innermost_last

    join_report(["#{highlight ? "\e[1mTraceback\e[m" : 'Traceback'} (most recent call last):\n", *sections.reverse])
  end

  def exception_section(error, highlight, innermost_last, options)
    backtrace = error.backtrace
    backtrace = nil unless Array === backtrace
    position = backtrace&.first || current_locations.first || $0
    headline = join_report([position.to_s, ": ", exception_text(error, highlight, options)])
    headline << "\n" unless headline.b.index("\n") == headline.bytesize - 1
    callers = backtrace_lines(backtrace || [], SystemStackError === error, innermost_last)
    join_report(innermost_last ? [*callers.reverse, headline] : [headline, *callers])
  end

  def exception_text(error, highlight, options)
    if Primitive.responds_to?(error, :detailed_message)
      text = begin
        Primitive.try_str(error.detailed_message(**options, highlight: highlight))
      rescue StandardError, ScriptError
        # A message that fails must not hide the error that it belongs to.
        unhelped_message(error, highlight)
      end
    end
    return text if text && !text.empty?

    highlight ? "\e[1;4m#{Primitive.class_name(error)}\e[m" : Primitive.class_name(error)
  end

  # The lines after the first. A stack overflow shows only both ends.
  def backtrace_lines(backtrace, is_overflow, numbered)
    width = backtrace.size.to_s.size
    lines = (1...backtrace.size).map do |depth|
      "\t#{"#{depth.to_s.rjust(width)}: " if numbered}from #{backtrace[depth]}\n"
    end
    limit = Thread::Backtrace.limit
    if limit >= 0 && lines.size > limit + 1
      lines[limit..] = "\t ... #{lines.size - limit} levels...\n"
    elsif is_overflow && lines.size > 17
      lines[8...-4] = "\t ... #{lines.size - 12} levels...\n"
    end
    lines
  end

  # A path and a message may be in encodings that do not mix.
  def join_report(parts)
    encoding = parts.find { |part| !part.ascii_only? }&.encoding || Encoding::UTF_8
    parts.map(&:b).join.force_encoding(encoding)
  end

  def report_exception(error)
    $stderr.write(exception_report(error, Exception.to_tty?, false, {}))
  end
end
