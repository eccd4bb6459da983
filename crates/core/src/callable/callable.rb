class Proc
  def curry(count = nil)
    required = arity < 0 ? -arity - 1 : arity
    return Primitive.curried(self, required, [], lambda?) if count.nil?

    count = Primitive.to_long(count)
    if lambda?
      kinds = parameters.map(&:first)
      most = kinds.include?(:rest) ? nil : required + kinds.count(:opt)
      if count < required || (most && count > most)
        expected = most == required ? required : "#{required}#{most ? "..#{most}" : '+'}"
        raise ArgumentError, "wrong number of arguments (given #{count}, expected #{expected})"
      end
    end
    Primitive.curried(self, count, [], lambda?)
  end

  def >>(other) = Primitive.composed(self, Primitive.callable(other), lambda?)
  def <<(other) = Primitive.composed(Primitive.callable(other), self, !(Proc === other) || other.lambda?)

  def to_s
    symbol = Primitive.proc_symbol(self)
    location = source_location unless @method
    origin = symbol ? "(&#{symbol.inspect})" : location&.then { |path, line| " #{path}:#{line}" }
    address = Primitive.default_to_s(self)[-19, 18]
    text = "#<#{Primitive.class_text(self)}:#{address}#{origin}#{' (lambda)' if lambda?}>"
    text.ascii_only? ? text.b : text
  end
  alias inspect to_s
end

class Method
  singleton_class.undef_method :new

  def to_proc
    method = self
    body = ->(*args, **keywords, &block) do
      # A loop over it needs one, even if the method is built in.
      Primitive.interrupt_point
      method.call(*args, **keywords, &block)
    end
    Primitive.set_ivar(body, :method, method)
    body
  end

  def curry(count = nil) = to_proc.curry(count)
  def >>(other) = Primitive.composed(self, Primitive.callable(other), true)
  def <<(other) = to_proc << other

  def inspect
    holder = Primitive.method_origin(self)
    if holder.singleton_class?
      attached = holder.attached_object
      shown = Primitive.inspect(@receiver)
      prefix = Primitive.identical?(attached, @receiver) ? "#{shown}." : "#{shown}(#{Primitive.inspect(attached)})."
    else
      start = Module === @receiver ? @receiver.singleton_class : Primitive.class_of(@receiver)
      prefix = Primitive.identical?(start, holder) ? "#{holder.inspect}#" : "#{start.inspect}(#{holder.inspect})#"
    end
    Primitive.method_description(self, prefix)
  end
  alias to_s inspect
end

class UnboundMethod
  singleton_class.undef_method :new

  def inspect = Primitive.method_description(self, "#{Primitive.method_origin(self).inspect}#")
  alias to_s inspect
end

class << Primitive
  def callable(object)
    Primitive.responds_to?(object, :call) ? object : raise(TypeError, "callable object is expected")
  end

  def composed(first, second, is_lambda)
    return ->(*args, **keywords, &block) { second.call(first.call(*args, **keywords, &block)) } if is_lambda

    proc { |*args, **keywords, &block| second.call(first.call(*args, **keywords, &block)) }
  end

  def curried(body, count, given, is_lambda)
    return ->(*args, &block) { Primitive.curry_step(body, count, given + args, true, &block) } if is_lambda

    proc { |*args, &block| Primitive.curry_step(body, count, given + args, false, &block) }
  end

  def curry_step(body, count, given, is_lambda, &block)
    return body.call(*given, &block) if given.size >= count

    Primitive.warn("given block not used") if block
    curried(body, count, given, is_lambda)
  end

  def missing_method_body(name)
    ->(*args, **keywords, &block) { __send__(:method_missing, name, *args, **keywords, &block) }
  end

  def method_description(method, prefix)
    name = method.name == method.original_name ? method.name : "#{method.name}(#{method.original_name})"
    shown = method.parameters.map { |kind, parameter| parameter_description(kind, parameter) }
    shown[-3..] = "..." if shown.last(3) == %w[* ** &]
    location = method.source_location&.then { |path, line| " #{path}:#{line}" }
    "#<#{Primitive.class_name(method)}: #{prefix}#{name}(#{shown.join(', ')})#{location}>"
  end

  def parameter_description(kind, name)
    case kind
    when :req then name || "_"
    when :opt then "#{name}=..."
    when :keyreq then "#{name}:"
    when :key then "#{name}: ..."
    when :nokey then "**nil"
    when :rest then "*#{name unless name == :*}"
    when :keyrest then "**#{name unless name == :**}"
    when :block then "&#{name unless name == :&}"
    end
  end
end
