# What the command's switches do before the script runs.
class << Primitive
  def apply_command_line(settings, external, internal)
    [external, internal].each { |name| raise "unknown encoding name - #{name}" if name && !encoding_lookup(name) }
    Encoding.default_external = external if external
    Encoding.default_internal = internal if internal
    libraries = []
    settings.each { |setting, value| setting == :require ? libraries << value : apply_setting(setting, value) }
    list_standard_folders(own_folders) if own_library?
    feature_enabled?("gems") ? offer_gems : Kernel.remove_method(:gem)
    offer_error_helpers if own_library? && feature_enabled?("gems")
    libraries.each { |library| main_object.__send__(:require, library) }
  end

  def feature_enabled?(name) = !@disabled_features&.include?(name)

  def apply_setting(setting, value)
    case setting
    when :load_path
      value.b.split(":").each { |folder| load_path << absolute_path(folder.force_encoding(value.encoding), nil) unless folder.empty? }
    when :warnings then apply_warning_switch(value)
    when :debug then $DEBUG = $VERBOSE = @locates_strings = true
    when :locate_strings then @locates_strings = true
    when :field_separator then @field_separator = Regexp.new(value)
    when :record_separator then @record_separator = separator_of_octal(value)
    when :backtrace_limit then @backtrace_limit = Integer(value, 10)
    when :in_place then ARGF.inplace_mode = value
    when :script_switches then take_script_switches
    when :disable then @disabled_features = [*@disabled_features, value]
    when :enable then @disabled_features&.delete(value)
    when :disable_builtin then disable_builtins(value.split(","))
    when :setup then load_library("rutile/setup").then { set_up(value.empty? ? nil : value) }
    when :complaint then Kernel.warn("rutile: warning: #{value}")
    when :caution then apply_setting(:complaint, value) if $VERBOSE
    when :switch
      (@switches ||= []) << value
      @output_record_separator = $/ if value == "l"
      define_line_editors if value == "n" || value == "p"
    end
  end

  # Takes the digits after `-0`.
  def separator_of_octal(digits)
    code = digits.to_i(8)
    return if code > 255

    (code == 0 && !digits.empty? ? "" : code.chr).freeze
  end

  def take_script_switches
    while ARGV.first&.start_with?("-") && ARGV.first != "-"
      argument = ARGV.shift
      break if argument == "--"

      name, value = argument.delete_prefix("-").split("=", 2)
      raise NameError, "invalid name for global variable - -#{name}" unless name.b.match?(/\A[-\w]+\z/)

      assign_global("$#{name.tr("-", "_")}", value || true)
    end
  end

  def apply_warning_switch(value)
    unless value.start_with?(":")
      $VERBOSE = value == "0" ? nil : value != "1"
      return Warning[:deprecated] = $VERBOSE
    end

    category = value.delete_prefix(":").delete_prefix("no-").to_sym
    return Warning[category] = !value.start_with?(":no-") if Warning.categories.include?(category)

    Kernel.warn("rutile: warning: unknown warning category: '#{category}'")
  end

  # With -n or -p, these edit `$_`.
  def define_line_editors
    %i[chomp chop sub gsub].each do |name|
      Kernel.define_method(name) { |*args, &block| $_ = $_.public_send(name, *args, &block) }
      Kernel.__send__(:module_function, name)
    end
  end
end
