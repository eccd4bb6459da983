# Kernel#pp: as `p`, but what does not fit on a line is laid out with one element to a line.
module Kernel
  module_function

  def pp(*objects)
    objects.each { |object| $stdout.write("#{Primitive.pretty(object, 0, 0, [])}\n") }
    objects.size <= 1 ? objects[0] : objects
  end
end

class << Primitive
  # `column` is where the text starts, and `trailing` how many characters follow it on its last line.
  def pretty(object, column, trailing, outer)
    flat = Primitive.inspect(object)
    return flat if column + flat.size + trailing < 80 || outer.any? { |seen| Primitive.identical?(seen, object) }

    opening, entries, closing = pretty_parts(object)
    return flat if entries.nil? || entries.empty?

    separator = ",\n#{" " * (column + 1)}"
    lines = entries.each_with_index.map do |(label, value), index|
      after = index == entries.size - 1 ? trailing + closing.size : 1
      pretty_entry(label, value, column + 1, after, [*outer, object])
    end
    "#{opening}#{separator.delete(",") if opening.size > 1}#{lines.join(separator)}#{closing}"
  end

  def pretty_entry(label, value, column, trailing, outer)
    return pretty(value, column, trailing, outer) unless label

    flat = label + Primitive.inspect(value)
    return flat if column + flat.size + trailing < 80

    "#{label.rstrip}\n#{" " * (column + 1)}#{pretty(value, column + 1, trailing, outer)}"
  end

  # The opening text, the labelled elements and the closing text of what can be broken up.
  def pretty_parts(object)
    case object
    when Array then ["[", object.map { |element| [nil, element] }, "]"]
    when Hash then ["{", object.map { |key, value| [{ key => 0 }.inspect[1...-2], value] }, "}"]
    when Struct, Data
      kind = Primitive.is_a?(object, Struct) ? "struct" : "data"
      ["#<#{kind} #{object.class.name}", object.to_h.map { |name, value| ["#{name}=", value] }, ">"]
    when Kernel
      return unless object.class.instance_method(:inspect).owner == Kernel

      fields = object.instance_variables.sort.map { |name| ["#{name}=", object.instance_variable_get(name)] }
      [Kernel.instance_method(:to_s).bind_call(object).chop, fields, ">"]
    end
  end
end
