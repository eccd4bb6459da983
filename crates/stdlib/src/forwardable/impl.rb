# Up to Ruby 3.4, `forwardable` leaves these two to the implementation. CRuby's read its instructions.
module Forwardable
  # Whether a call of this name can be written after a dot, with arguments.
  def self._valid_method?(name)
    name.match?(%r{\A(?:[[:alpha:]_][[:word:]]*[?!]?|[-+*/%&|^<>~!`]|\*\*|[-+]@|<<|>>|[<>!]=|===?|<=>|[=!]~|\[\]=?)\z})
  end

  def self._compile_method(source, file, line) = Object.class_eval(source, file, line)
end
