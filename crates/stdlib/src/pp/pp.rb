require "prettyprint"

# Like `inspect`, but laid out to fit a width. A class takes part by defining `pretty_print`.
class PP < PrettyPrint
  class << self
    attr_accessor :sharing_detection

    def width_for(output)
      columns = output.winsize[1] if output.respond_to?(:winsize) && output.tty?
      [columns, ENV.fetch("COLUMNS", "").to_i, 80].find { |width| width&.positive? } - 1
    end

    def pp(object, output = $stdout, width = width_for(output))
      Primitive.print_prettily(new(output, width), object)
      output << "\n"
    end

    def singleline_pp(object, output = $stdout)
      Primitive.print_prettily(SingleLine.new(output), object)
      output
    end

    def mcall(object, owner, name, ...) = owner.instance_method(name).bind_call(object, ...)
  end
  self.sharing_detection = false

  module PPMethods
    def guard_inspect_key
      outer = Thread.current[:__pp_open_objects__]
      Thread.current[:__pp_open_objects__] = {}.compare_by_identity
      yield
    ensure
      Thread.current[:__pp_open_objects__] = outer
    end

    def check_inspect_key(object) = Primitive.pp_open_objects.key?(object)
    def push_inspect_key(object) = Primitive.pp_open_objects[object] = true
    def pop_inspect_key(object) = Primitive.pp_open_objects.delete(object)

    def pp(object)
      object = object.__getobj__ if defined?(::Delegator) && ::Delegator === object
      return group { object.pretty_print_cycle(self) } if check_inspect_key(object)

      begin
        push_inspect_key(object)
        takes_part = Primitive.responds_to?(object, :pretty_print)
        group { takes_part ? object.pretty_print(self) : text(Primitive.default_to_s(object)) }
      ensure
        pop_inspect_key(object) unless PP.sharing_detection
      end
    end

    def object_group(object, &) = group(1, "#<#{object.class.name}", ">", &)
    def object_address_group(object, &) = group(1, Primitive.default_to_s(object).chop, ">", &)

    def comma_breakable
      text ","
      breakable
    end

    def seplist(list, separator = nil, iterator = :each)
      count = 0
      list.__send__(iterator) do |*values|
        (separator ? separator.call : comma_breakable) if (count += 1) > 1
        yield(*values)
      end
    end

    def pp_object(object)
      object_address_group(object) do
        Primitive.pp_fields(self, object.pretty_print_instance_variables) { |name| Primitive.ivar(object, name) }
      end
    end

    def pp_hash(hash)
      group(1, "{", "}") { seplist(hash, nil, :each_pair) { |key, value| group { pp_hash_pair(key, value) } } }
    end

    def pp_hash_pair(key, value)
      if Symbol === key
        text({ key => 0 }.inspect[1...-3])
      else
        pp key
        text " =>"
      end
      group(1) do
        breakable
        pp value
      end
    end
  end

  include PPMethods

  class SingleLine < PrettyPrint::SingleLine
    include PPMethods
  end

  module ObjectMixin
    def pretty_print(printer)
      is_plain = PP.mcall(self, Kernel, :method, :inspect).owner == Kernel
      is_plain ? printer.pp_object(self) : printer.text(inspect)
    end

    def pretty_print_cycle(printer)
      printer.object_address_group(self) do
        printer.breakable
        printer.text "..."
      end
    end

    def pretty_print_instance_variables
      wanted = instance_variables_to_inspect if Kernel === self
      (wanted || instance_variables).sort
    end

    def pretty_print_inspect
      if PP.mcall(self, Kernel, :method, :pretty_print).owner == ObjectMixin
        raise "pretty_print is not overridden for #{self.class}"
      end

      PP.singleline_pp(self, +"")
    end
  end
end

class << Primitive
  def pp_open_objects = Thread.current[:__pp_open_objects__] ||= {}.compare_by_identity

  def print_prettily(printer, object)
    printer.guard_inspect_key { printer.pp(object) }
    printer.flush
  end

  # `name=value` for each name; the block gives the value.
  def pp_fields(printer, names)
    printer.seplist(names, -> { printer.text "," }) do |name|
      printer.breakable
      printer.text "#{name}="
      printer.group(1) do
        printer.breakable ""
        printer.pp yield(name)
      end
    end
  end
end

Object.include PP::ObjectMixin

module Kernel
  def pretty_inspect = PP.pp(self, +"")
end

Primitive.load_library("pp/core_classes")
