# Commands that run when a global variable is assigned.
module Kernel
  module_function

  def trace_var(name, command = (omitted = true), &block)
    command = block or raise ArgumentError, "tried to create Proc object without a block" if omitted
    return Primitive.remove_global_traces(name) { true } if command.nil?

    (Primitive.global_traces[Primitive.trace_global(name, true)] ||= []).unshift(command)
    nil
  end

  def untrace_var(name, command = nil)
    name = Primitive.to_sym(name)
    return Primitive.remove_global_traces(name) { true } if command.nil?

    removed = Primitive.remove_global_traces(name) { |known| Primitive.identical?(known, command) }
    removed unless removed.empty?
  end
end

class << Primitive
  def global_traces = @global_traces ||= {}

  def remove_global_traces(name, &)
    name = to_sym(name)
    key = trace_global(name, false)
    unless global_traces.key?(key) || Kernel.global_variables.include?(name)
      raise NameError.new("undefined global variable #{name}", name)
    end

    removed, global_traces[key] = global_traces.fetch(key, []).partition(&)
    trace_global(name, !global_traces[key].empty?)
    removed
  end

  # A command may assign the variable without running again.
  def run_global_traces(key, value)
    guard_recursion(:trace_var, key) do |recursive|
      next if recursive

      global_traces[key].dup.each do |command|
        String === command ? TOPLEVEL_BINDING.dup.eval(command) : command.call(value)
      end
    end
  end
end
