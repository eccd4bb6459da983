class << Primitive
  # A detail such as KeyError#key, for which nil is a value like any other.
  def exception_detail(error, name, message)
    ivar_defined?(error, name) ? ivar(error, name) : raise(ArgumentError, message)
  end
end

class NameError
  def initialize(message = nil, name = nil, receiver: (no_receiver = true))
    super(message)
    @name = name
    @locals = Primitive.visible_locals
    @receiver = receiver unless no_receiver
  end

  def name = @name
  def local_variables = Primitive.program_locals(@locals)
  def receiver = Primitive.exception_detail(self, :receiver, "no receiver is available")
end

class NoMethodError
  def initialize(message = nil, name = nil, args = nil, private_call = false, **receiver)
    super(message, name, **receiver)
    @args = args
    @private_call = private_call
  end

  def args = @args
  def private_call? = @private_call ? true : false
end

class FrozenError
  def initialize(message = nil, receiver: (no_receiver = true))
    super(message)
    @receiver = receiver unless no_receiver
  end

  def receiver = Primitive.exception_detail(self, :receiver, "no receiver is available")
end

class KeyError
  def initialize(message = nil, receiver: (no_receiver = true), key: (no_key = true))
    super(message)
    @receiver = receiver unless no_receiver
    @key = key unless no_key
  end

  def receiver = Primitive.exception_detail(self, :receiver, "no receiver is available")
  def key = Primitive.exception_detail(self, :key, "no key is available")
end

class NoMatchingPatternKeyError
  def initialize(message = nil, key: (no_key = true), matchee: (no_matchee = true))
    super(message)
    @key = key unless no_key
    @matchee = matchee unless no_matchee
  end

  def key = Primitive.exception_detail(self, :key, "no key is available")
  def matchee = Primitive.exception_detail(self, :matchee, "no matchee is available")
end

class StopIteration
  def result = @result
end

class LocalJumpError
  def reason = @reason
  def exit_value = @exit_value
end

class UncaughtThrowError
  def tag = @tag
  def value = @value
end

class LoadError
  def path = Primitive.ivar(self, :@path) || @path
end

class SyntaxError
  def initialize(message = "compile error") = super
  def path = @path
end

class SystemExit
  def initialize(*args)
    @status = case args.first
              when true, false then args.shift ? 0 : 1
              when Integer then args.shift
              else 0
              end
    super(*args)
  end

  def status = @status
  def success? = @status.nil? || @status == 0
end

class SignalException
  def initialize(signal, name = (unnamed = true))
    number = Integer.try_convert(signal)
    if number
      raise ArgumentError, "invalid signal number (#{number})" unless number.between?(0, 65)

      name = unnamed ? "SIG#{Signal.signame(number) || number}" : name
    else
      raise ArgumentError, "wrong number of arguments (given 2, expected 1)" unless unnamed

      name = Symbol === signal ? signal.name : Primitive.try_str(signal)
      raise ArgumentError, "bad signal type #{Primitive.class_name(signal)}" unless name

      raise ArgumentError, "negative signal name: #{name}" if name.start_with?("-")

      name = "SIG#{name.delete_prefix('SIG')}"
      number = Signal.list[name.delete_prefix("SIG")] or raise ArgumentError, "unsupported signal '#{name}'"
    end
    @signo = number
    super(name)
  end

  def signo = @signo
  def signm = message
end

class Interrupt
  def initialize(message = "Interrupt") = super(2, message)
end
