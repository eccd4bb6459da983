# How the core classes lay themselves out for PP.
class Array
  def pretty_print(printer) = printer.group(1, "[", "]") { printer.seplist(self) { |element| printer.pp element } }
  def pretty_print_cycle(printer) = printer.text(empty? ? "[]" : "[...]")
end

class Hash
  def pretty_print(printer) = printer.pp_hash(self)
  def pretty_print_cycle(printer) = printer.text(empty? ? "{}" : "{...}")
end

class Set
  def pretty_print(printer)
    printer.group(1, "#{self.class.name}[", "]") { printer.seplist(self) { |element| printer.pp element } }
  end

  def pretty_print_cycle(printer) = printer.text("#{self.class.name}[#{"..." unless empty?}]")
end

class << ENV
  def pretty_print(printer) = printer.pp_hash(to_h.sort.to_h)
end

class Struct
  def pretty_print(printer)
    fields = PP.mcall(self, Struct, :to_h)
    opening = "#<struct #{Primitive.class_of(self).name}"
    printer.group(1, opening, ">") { Primitive.pp_fields(printer, fields.keys, &fields) }
  end

  def pretty_print_cycle(printer) = printer.text("#<struct #{Primitive.class_of(self).name}:...>")
end

class Data
  def pretty_print(printer)
    fields = PP.mcall(self, Data, :to_h)
    opening = ["#<data", *Primitive.class_of(self).name].join(" ")
    printer.group(1, opening, ">") { Primitive.pp_fields(printer, fields.keys, &fields) }
  end

  def pretty_print_cycle(printer) = printer.text("#<data #{Primitive.class_of(self).name}:...>")
end

class Range
  def pretty_print(printer)
    is_unbounded = self.begin.nil? && self.end.nil?
    printer.pp self.begin if is_unbounded || !self.begin.nil?
    printer.breakable ""
    printer.text(exclude_end? ? "..." : "..")
    printer.breakable ""
    printer.pp self.end if is_unbounded || !self.end.nil?
  end
end

class String
  def pretty_print(printer)
    parts = lines
    return printer.text(inspect) if parts.size <= 1

    plus = lambda do
      printer.text " +"
      printer.breakable
    end
    printer.group { printer.seplist(parts, plus) { |line| printer.pp line } }
  end
end

class MatchData
  def pretty_print(printer)
    labels = regexp.named_captures.flat_map { |name, indexes| indexes.product([name]) }.to_h
    printer.object_group(self) do
      printer.breakable
      printer.pp self[0]
      (1...size).each do |index|
        printer.breakable
        printer.text "#{labels.fetch(index, index)}:"
        printer.pp self[index]
      end
    end
  end
end

[Numeric, Symbol, FalseClass, TrueClass, NilClass, Module].each do |kind|
  kind.define_method(:pretty_print_cycle) { |printer| printer.text(inspect) }
end
