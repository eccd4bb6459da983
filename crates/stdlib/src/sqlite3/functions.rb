# SQL functions that are written in Ruby.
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

  def create_function(name, _arity, flags = 0)
    add_function(name, -1, flags, false) { |*values| FunctionProxy.new.tap { |proxy| yield proxy, *values }.result }
  end

  # The block may give the two parts instead, by calling `step { }` and `finalize { }`.
  def create_aggregate(name, arity, step = nil, finalize = nil, _flags = 0, &parts)
    if parts
      definer = Object.new
      definer.define_singleton_method(:step) { |&body| step = body }
      definer.define_singleton_method(:finalize) { |&body| finalize = body }
      definer.instance_exec(&parts)
    end
    add_aggregate(name, arity, -> { FunctionProxy.new }, step) { |proxy| proxy.tap(&finalize).result }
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

  private

  def add_aggregate(name, arity, start, step)
    groups = {}
    add_function(name, arity, 0, true) do |group, is_last, *values|
      # It is kept only if the step returns, since SQLite's last call for a failed group does not reach Ruby.
      state = groups.delete(group) || start.call
      next yield(state) if is_last == 1

      step.call(state, *values)
      groups[group] = state
      nil
    end
  end

  def add_function(name, arity, flags, is_aggregate)
    callback = @connection.add_callback do |*values|
      result = yield(*values)
      @connection.class.storable(result) { raise "can't return #{Primitive.class_name(result)}" }
    end
    numbers = [Primitive.to_c_int(arity), Primitive.to_c_int(flags), callback]
    @connection.perform { Primitive.sqlite_define_function(@connection.handle, name.to_s, *numbers, is_aggregate) }
    self
  end
end
