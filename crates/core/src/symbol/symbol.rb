# The methods that Symbol takes from String.
class Symbol
  include Comparable

  class << self
    undef_method :new
  end

  def size = Primitive.symbol_string(self).size
  alias length size
  def empty? = Primitive.symbol_string(self).empty?
  def encoding = Primitive.symbol_string(self).encoding
  def =~(other) = Primitive.symbol_string(self) =~ other
  def match(*arguments, &block) = Primitive.symbol_string(self).match(*arguments, &block)
  def match?(*arguments) = Primitive.symbol_string(self).match?(*arguments)
  def upcase(*options) = Primitive.symbol_string(self).upcase(*options).to_sym
  def downcase(*options) = Primitive.symbol_string(self).downcase(*options).to_sym
  def capitalize(*options) = Primitive.symbol_string(self).capitalize(*options).to_sym
  def swapcase(*options) = Primitive.symbol_string(self).swapcase(*options).to_sym
  def succ = Primitive.symbol_string(self).succ.to_sym
  alias next succ

  def casecmp(other)
    Primitive.symbol_string(self).casecmp(Primitive.symbol_string(other)) if Primitive.is_a?(other, Symbol)
  end

  def casecmp?(other)
    Primitive.symbol_string(self).casecmp?(Primitive.symbol_string(other)) if Primitive.is_a?(other, Symbol)
  end
end
