# The predefined global variables that have nothing to do with I/O.
class << Primitive
  def assign_last_match(match)
    return set_last_match(match) if match.nil? || MatchData === match

    raise TypeError, "wrong argument type #{Primitive.describe(match)} (expected MatchData)"
  end

  def last_match_whole = match_group(last_match, 0)
  def last_match_before = last_match&.pre_match
  def last_match_after = last_match&.post_match
  def last_match_group = last_match&.captures&.compact&.last

  def current_error_backtrace = current_error && checked_backtrace(current_error.backtrace)

  def assign_error_backtrace(backtrace)
    (current_error or raise ArgumentError, "$! not set").set_backtrace(backtrace)
  end

  def verbose = @is_silent ? nil : @is_verbose || false
  def warning_level = @is_silent ? 0 : (@is_verbose ? 2 : 1)

  def assign_verbose(value)
    @is_silent = nil.equal?(value)
    @is_verbose = value ? true : false
  end

  def debug = @debug || false
  def assign_debug(value) = @debug = value
  def program_name = @program_name
  def program_arguments = ARGV

  def assign_program_name(name)
    @program_name = Primitive.to_c_string(name).dup
    set_process_title(@program_name)
  end

  def autosplit? = switch_given?("a")
  def line_ending_switch? = switch_given?("l")
  def print_loop? = switch_given?("p")
  def switch_given?(letter) = @switches&.include?(letter) || false

  def ignores_case
    Primitive.warn_deprecated("variable $= is no longer effective")
    false
  end

  def assign_ignores_case(_value) = Primitive.warn_deprecated("variable $= is no longer effective; ignored")
end

Primitive.define_global(:$~, :last_match, :assign_last_match)
Primitive.define_global(:$_, :last_line, :set_last_line)
Primitive.define_global(:$&, :last_match_whole, nil)
Primitive.define_global(:$`, :last_match_before, nil)
Primitive.define_global(:$', :last_match_after, nil)
Primitive.define_global(:$+, :last_match_group, nil)
Primitive.define_global(:$!, :current_error, nil)
Primitive.define_global(:$@, :current_error_backtrace, :assign_error_backtrace)
Primitive.define_global(:$VERBOSE, :verbose, :assign_verbose)
Primitive.define_global(:$-W, :warning_level, nil)
Primitive.define_global(:$DEBUG, :debug, :assign_debug)
Primitive.define_global(:$0, :program_name, :assign_program_name)
Primitive.define_global(:$*, :program_arguments, nil)
Primitive.define_global(:$-a, :autosplit?, nil)
Primitive.define_global(:$-l, :line_ending_switch?, nil)
Primitive.define_global(:$-p, :print_loop?, nil)
Primitive.define_global(:$=, :ignores_case, :assign_ignores_case)
alias $-v $VERBOSE
alias $-w $VERBOSE
alias $-d $DEBUG
alias $PROGRAM_NAME $0
