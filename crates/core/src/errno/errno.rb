# Errors from the operating system.
class SystemCallError
  attr_reader :errno

  def self.new(*arguments, &block)
    return super unless equal?(SystemCallError)

    detail, number, function = arguments
    detail, number = nil, detail if arguments.size == 1 && Primitive.is_a?(detail, Integer)
    known = Primitive.errno_class(Primitive.to_int(number)) unless number.nil? || arguments.size > 3
    return super unless known

    known.new(detail, function).tap { |error| Primitive.set_ivar(error, :errno, number) }
  end

  def self.===(other)
    return true if Primitive.is_a?(other, self)
    return false if equal?(SystemCallError) || !Primitive.responds_to?(other, :errno)

    other.errno == self::Errno
  end

  def initialize(*arguments)
    if Primitive.class_of(self).equal?(SystemCallError)
      Primitive.check_argument_count(arguments.size, 1, 3)
      detail, @errno, function = arguments
      detail, @errno = nil, detail if arguments.size == 1 && Primitive.is_a?(detail, Integer)
    else
      Primitive.check_argument_count(arguments.size, 0, 2)
      detail, function = arguments
      @errno = Primitive.class_of(self)::Errno
    end
    description = @errno.nil? ? "unknown error" : Primitive.errno_description(@errno)
    super(detail.nil? ? description : "#{description}#{" @ #{function}" if function} - #{Primitive.to_str(detail)}")
  end
end

class << Primitive
  def errno_class(number) = (@errno_classes[number] if number.between?(0, @errno_classes.size))
  def errno_error(number, detail, function = nil) = SystemCallError.new(detail, number, function)

  # Passes on the result of a `sys_` primitive, unless it is an error.
  def sys(result, detail = nil, function = nil)
    raise errno_error(-result, detail, function) if sys_failed?(result)

    result
  end

  def sys_failed?(result) = Primitive.is_a?(result, Integer) && result < 0

  def check_argument_count(given, least, most)
    return if given.between?(least, most)

    raise ArgumentError, "wrong number of arguments (given #{given}, expected #{least}#{"..#{most}" if most > least})"
  end

  def check_flag(name, value)
    return value if true.equal?(value) || false.equal?(value)

    raise ArgumentError, "expected true or false as #{name}: #{Primitive.inspect(value)}"
  end

  # An Integer in the range of C's int.
  def to_c_int(value)
    number = Primitive.to_long(value)
    return number if number.between?(-0x8000_0000, 0x7fff_ffff)

    raise RangeError, "integer #{number} too #{number < 0 ? "small" : "big"} to convert to 'int'"
  end

  def to_c_string(value)
    string = Primitive.to_str(value)
    raise ArgumentError, "string contains null byte" if string.b.include?("\0")

    string
  end
end
