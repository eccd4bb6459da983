# The functions, collations and hooks that are written in Ruby.
class SQLite3::Database
  # Takes a function's result, and keeps an aggregate's state.
  class FunctionProxy
    attr_accessor :result

    def [](key) = @state&.[](key)

    def []=(key, value)
      (@state ||= {})[key] = value
    end
  end

  def define_function(name, &body) = define_function_with_flags(name, 0, &body)
  def define_function_with_flags(name, flags, &body) = add_function(name, body.arity.clamp(-1..), flags, false, &body)

  # As in the gem, it takes any number of arguments.
  def create_function(name, _arity, flags = 0)
    add_function(name, -1, flags, false) { |*values| FunctionProxy.new.tap { |proxy| yield proxy, *values }.result }
  end

  # The block may give the two parts instead, by calling `step { }` and `finalize { }`.
  def create_aggregate(name, arity, step = nil, finalize = nil, flags = 0, &parts)
    if parts
      definer = Object.new
      definer.define_singleton_method(:step) { |&body| step = body }
      definer.define_singleton_method(:finalize) { |&body| finalize = body }
      definer.instance_exec(&parts)
    end
    add_aggregate(name, arity, -> { FunctionProxy.new }, step, flags) { |proxy| proxy.tap(&finalize).result }
  end

  def create_aggregate_handler(handler)
    start = -> { [handler.new, FunctionProxy.new] }
    step = ->((state, proxy), *values) { state.step(proxy, *values) }
    add_aggregate(handler.name, handler.respond_to?(:arity) ? handler.arity : -1, start, step) do |state, proxy|
      state.finalize(proxy)
      proxy.result
    end
  end

  def define_aggregator(name, template)
    step = ->(state, *values) { state.step(*values) }
    add_aggregate(name, template.method(:step).arity.clamp(-1..), -> { template.clone }, step, &:finalize)
  end

  # The comparator's `compare` orders two Strings. With nil the collation is removed.
  def collation(name, comparator)
    text = Primitive.database_text(name)
    compare = comparator && ->(left, right) { Primitive.to_c_int(comparator.compare(left, right)) }
    @callbacks.register([:collation, text.downcase(:ascii)], compare) { Primitive.sqlite_define_collation(@handle, text, it) }
    @collations[name] = comparator
    self
  end

  def trace(tracer = nil, &block)
    tracer ||= block
    @callbacks.register(:trace, tracer && ->(sql) { tracer.call(sql).then { 0 } }) { Primitive.sqlite_trace(@handle, it) }
    self
  end

  def authorizer(&block) = self.authorizer = block

  # It gives one of SQLite's codes, true to allow, false to refuse, or anything else to have a column read as NULL.
  def authorizer=(judge)
    decide = judge && ->(*request) { judge.call(*request).then { Integer === it ? it : [true, false].index(it) || 2 } }
    @callbacks.register(:authorizer, decide) { Primitive.sqlite_authorize(@handle, it) }
  end

  # The handler gets the number of tries so far, and gives false to give up.
  def busy_handler(handler = nil, &block)
    handler ||= block
    @callbacks.register(:busy, handler && ->(tries) { handler.call(tries) == false ? 0 : 1 }) { Primitive.sqlite_when_busy(@handle, 0, it) }
    self
  end

  private

  def add_aggregate(name, arity, start, step, flags = 0)
    raise ArgumentError, "Aggregator arity must be between -1 and 127" unless Primitive.to_c_int(arity).between?(-1, 127)

    groups = {}
    add_function(name, arity, flags, true) do |group, is_last, *values|
      # It is kept only if the step returns, since SQLite's last call for a failed group does not reach Ruby.
      state = groups.delete(group) || start.call
      next yield(state) if is_last == 1

      step.call(state, *values)
      groups[group] = state
      nil
    end
  end

  def add_function(name, arity, flags, is_aggregate)
    name = Primitive.database_text(name.to_s)
    arity, flags = [arity, flags].map { Primitive.to_c_int(it) }
    body = lambda do |*values|
      result = yield(*values)
      Primitive.sqlite_storable(result) { raise "can't return #{Primitive.class_name(result)}" }
    end
    @callbacks.register([name.downcase(:ascii), arity], body) { Primitive.sqlite_define_function(@handle, name, arity, flags, it, is_aggregate) }
    self
  end
end
