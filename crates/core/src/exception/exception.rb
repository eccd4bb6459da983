class Exception
  class << self
    def to_tty? = Primitive.identical?($stderr, STDERR) && STDERR.tty?
  end

  def initialize(message = nil, *)
    @message = message
  end

  def exception(message = (omitted = true))
    return self if omitted || Primitive.identical?(message, self)

    copy = Primitive.clone_object(self, nil)
    Primitive.set_ivar(copy, :message, message)
    copy
  end

  def message = Primitive.to_s(to_s)
  def cause = @cause

  def to_s
    return Primitive.class_name(self) if @message.nil?

    Primitive.try_str(@message) || Primitive.to_s(@message)
  end

  def inspect
    text = Primitive.to_s(self)
    name = Primitive.class_name(self)
    return name if text.empty?

    text.include?("\n") ? "#<#{name}:#{text.inspect}>" : "#<#{name}: #{text}>"
  end

  def backtrace
    return @backtrace unless Primitive.raw_backtrace?(@backtrace)

    # The exception may be frozen by now.
    @lines || Primitive.set_ivar(self, :lines, Primitive.backtrace_locations(@backtrace).map(&:to_s))
  end

  def backtrace_locations
    @locations || Primitive.set_ivar(self, :locations, Primitive.backtrace_locations(@backtrace))
  end

  def set_backtrace(backtrace)
    Primitive.check_frozen(self)
    if Array === backtrace && !backtrace.empty? && backtrace.all?(Thread::Backtrace::Location)
      @locations = backtrace
      @backtrace = backtrace.map(&:to_s)
    else
      backtrace = Primitive.checked_backtrace(backtrace)
      @locations = backtrace && backtrace_locations
      @lines = nil
      @backtrace = backtrace
    end
    backtrace
  end

  def ==(other)
    return true if Primitive.identical?(self, other)

    unless Primitive.identical?(Primitive.class_of(self), Primitive.class_of(other))
      return false unless Primitive.responds_to?(other, :exception)

      other = begin
        other.exception
      rescue StandardError
        return false
      end
      return false unless Primitive.identical?(Primitive.class_of(self), Primitive.class_of(other))
    end
    Primitive.equal?(@message, Primitive.ivar(other, :message)) && Primitive.equal?(backtrace, other.backtrace)
  end

  def detailed_message(highlight: false, **options)
    helped = Primitive.load_error_helpers(self)
    return helped.instance_method(:detailed_message).bind_call(self, highlight:, **options) if helped

    text = Primitive.responds_to?(self, :message) && Primitive.try_str(message)
    text = Primitive.decorated_message(Primitive.class_of(self), text || "", Primitive.highlight_option(highlight))
    LoadError === self && @advice ? "#{text}\n#{@advice}" : text
  end

  def full_message(highlight: nil, order: nil, **options)
    highlight = highlight.nil? ? Exception.to_tty? : Primitive.highlight_option(highlight)
    unless order.nil? || order == :top || order == :bottom
      raise ArgumentError, "expected :top or :bottom as order: #{order.inspect}"
    end

    Primitive.checked_backtrace(backtrace)
    Primitive.exception_report(self, highlight, order == :bottom, options)
  end
end
