module Warning
  def warn(message, category: nil)
    raise TypeError, "wrong argument type #{Primitive.describe(message)} (expected String)" unless String === message
    unless message.encoding.ascii_compatible?
      raise Encoding::CompatibilityError, "ASCII incompatible encoding: #{message.encoding}"
    end

    $stderr.write(message) if category.nil? || Warning[category]
    nil
  end

  extend self

  class << self
    def categories = %i[deprecated experimental performance strict_unused_block]

    def [](category)
      enabled = Primitive.ivar(Primitive, Primitive.warning_switch(category))
      enabled.nil? ? category == :experimental : enabled
    end

    def []=(category, enabled)
      Primitive.set_ivar(Primitive, Primitive.warning_switch(category), enabled ? true : false)
      Primitive.chill_strings(enabled) if category == :deprecated
    end
  end
end

module Kernel
  module_function

  def warn(*messages, uplevel: nil, category: nil)
    return if $VERBOSE.nil? || (messages = messages.flatten).empty?

    text = uplevel.nil? ? +"" : Primitive.warning_prefix(Primitive.to_long(uplevel))
    messages.each do |message|
      line = Primitive.to_s(message)
      text << line
      text << "\n" unless line.getbyte(-1) == 10
    end
    unless category.nil?
      unless Primitive.responds_to?(category, :to_sym)
        raise TypeError, "no implicit conversion of #{Primitive.describe(category)} into Symbol"
      end

      category = category.to_sym
      return unless Warning[category]
    end
    # An override of Warning.warn may itself call this method.
    Primitive.identical?(self, Warning) ? $stderr.write(text) : Primitive.emit_warning(text, category)
    nil
  end
end

class << Primitive
  # The name of the instance variable of Primitive that holds a category's setting.
  def warning_switch(category)
    case category
    when :deprecated then :warn_deprecated
    when :experimental then :warn_experimental
    when :performance then :warn_performance
    when :strict_unused_block then :warn_strict_unused_block
    when Symbol then raise ArgumentError, "unknown category: #{category}"
    else raise TypeError, "wrong argument type #{Primitive.describe(category)} (expected Symbol)"
    end
  end

  def warning_prefix(uplevel)
    raise ArgumentError, "negative level for uplevel option" if uplevel < 0

    location = current_locations(uplevel, 1)&.first
    location ? "#{location.path}:#{location.lineno}: warning: " : +"warning: "
  end

  def warn(message, category = nil)
    location = program_position
    emit_warning("#{location}#{': ' if location}warning: #{message}\n", category) unless @is_silent
    nil
  end

  def warn_verbose(message) = @is_verbose ? warn(message) : nil
  def warn_of_slowness(message) = @warn_performance ? warn(message, :performance) : nil
  def warn_deprecated(message) = @warn_deprecated ? warn(message, :deprecated) : nil

  # For `--debug-frozen-string-literal`.
  def locate_literal(string) = string.tap { Primitive.set_ivar(string, :created_at, program_position) }
  def locate_frozen_literal(string) = Primitive.freeze(locate_literal(string))

  def warn_of_changed_literal(place)
    message = "literal string will be frozen in the future"
    warn_deprecated(place ? "#{message}\n#{place}: info: the string was created here" : "#{message} (run with --debug-frozen-string-literal for more information)")
  end

  def warn_redefined(owner, name, is_written)
    return unless @is_verbose

    path, line = Module.instance_method(:instance_method).bind_call(owner, name).source_location if is_written
    previous = "#{path}:#{line}: warning: previous definition of #{name} was here\n" if path
    emit_warning("#{program_position}: warning: method redefined; discarding old #{name}\n#{previous}", nil)
  end

  def emit_warning(text, category)
    Primitive.method_arity(Warning, :warn) == 1 ? Warning.warn(text) : Warning.warn(text, category: category)
  end
end
