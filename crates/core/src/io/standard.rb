# The standard streams, their globals, and Kernel's functions on them.
class << Primitive
  def stdin = @stdin
  def stdout = @stdout
  def stderr = @stderr
  def record_separator = @record_separator
  def field_separator = @field_separator
  def output_field_separator = @output_field_separator
  def output_record_separator = @output_record_separator
  def last_line_number = Primitive.counter(:last_line_number)

  def io_standard(fd, flags, path)
    io = io_wrap(IO, fd, flags)
    Primitive.set_ivar(io, :path, path)
    io
  end

  # An interrupt that is held back until a blocking call does not cut `p` short.
  def io_write_inspection(text)
    return io_write_line(@stdout, text) unless Thread.pending_interrupt?

    Thread.handle_interrupt(Object => :never) { io_write_line(@stdout, text) }
  end

  def io_check_output(name, io)
    return io if Primitive.responds_to?(io, :write)

    raise TypeError, "#{name} must have write method, #{Primitive.class_name(io)} given"
  end

  def io_check_separator(name, value)
    return if value.nil?
    raise TypeError, "value of #{name} must be String" unless Primitive.is_a?(value, String)

    Primitive.warn_deprecated("non-nil '#{name}' is deprecated")
    value
  end

  def set_stdin(io) = @stdin = io
  def set_stdout(io, name = "$stdout") = @stdout = io_check_output(name, io)
  def set_stderr(io, name = "$stderr") = @stderr = io_check_output(name, io)
  def set_output_field_separator(value, name) = @output_field_separator = io_check_separator(name, value)
  def set_output_record_separator(value, name) = @output_record_separator = io_check_separator(name, value)

  def set_last_line_number(number)
    Primitive.set_counter(:last_line_number, Primitive.set_ivar(ARGF, :lineno, to_c_int(number)))
  end

  def set_record_separator(value, name = "$/")
    io_check_separator(name, value)
    is_plain = value.nil? || (value.frozen? && Primitive.class_of(value) == String && value.instance_variables.empty?)
    @record_separator = is_plain ? value : Primitive.string_copy(value).freeze
  end

  def set_field_separator(value, name)
    pattern = value.nil? || Primitive.is_a?(value, Regexp) ? value : Primitive.try_str(value)
    raise TypeError, "value of #{name} must be String or Regexp" if pattern.nil? && !value.nil?

    Primitive.warn_deprecated("non-nil '#{name}' is deprecated") if pattern
    @field_separator = pattern
  end
end

Primitive.set_stdin(STDIN = Primitive.io_standard(0, Primitive::IO_READABLE, "<STDIN>"))
Primitive.set_ivar(Primitive, :stdout, STDOUT = Primitive.io_standard(1, Primitive::IO_WRITABLE, "<STDOUT>"))
STDERR = Primitive.io_standard(2, Primitive::IO_WRITABLE | Primitive::IO_SYNC, "<STDERR>")
Primitive.set_ivar(Primitive, :stderr, STDERR)
Primitive.set_ivar(Primitive, :record_separator, "\n".force_encoding(Encoding::US_ASCII).freeze)

Primitive.define_global(:$stdin, :stdin, :set_stdin)
Primitive.define_global(:$stdout, :stdout, :set_stdout)
Primitive.define_global(:$>, :stdout, :set_stdout)
Primitive.define_global(:$stderr, :stderr, :set_stderr)
Primitive.define_global(:$/, :record_separator, :set_record_separator)
Primitive.define_global(:$-0, :record_separator, :set_record_separator)
Primitive.define_global(:$;, :field_separator, :set_field_separator)
Primitive.define_global(:$-F, :field_separator, :set_field_separator)
Primitive.define_global(:$,, :output_field_separator, :set_output_field_separator)
Primitive.define_global(:$\, :output_record_separator, :set_output_record_separator)
Primitive.define_global(:$., :last_line_number, :set_last_line_number)

module Kernel
  def display(output = $stdout)
    output.write(self)
    nil
  end

  module_function

  def puts(*objects)
    output = Primitive.stdout
    Primitive.identical?(output, self) ? Primitive.io_puts(self, objects) : output.__send__(:puts, *objects)
  end

  def putc(character)
    output = Primitive.stdout
    Primitive.identical?(output, self) ? Primitive.io_putc(self, character) : output.__send__(:putc, character)
  end

  def print(*objects) = Primitive.io_print(Primitive.stdout, objects)
  def select(...) = IO.select(...)

  def p(*objects)
    objects.each { |object| Primitive.io_write_inspection(Primitive.to_s(object.inspect)) }
    Primitive.stdout.flush if !objects.empty? && Primitive.is_a?(Primitive.stdout, IO)
    objects.size <= 1 ? objects[0] : objects
  end

  def printf(*arguments)
    return if arguments.empty?

    output = Primitive.is_a?(arguments[0], String) ? Primitive.stdout : arguments.shift
    output.write(Primitive.format(*arguments))
    nil
  end

  def open(target, *arguments, **options, &block)
    unless Primitive.responds_to?(target, :to_open)
      return File.open(Primitive.to_path(target), *arguments, **options, &block)
    end

    opened = target.to_open(*arguments, **options)
    return opened unless block_given?

    Primitive.responds_to?(opened, :closed?) ? Primitive.io_use(opened, &block) : yield(opened)
  end
end
