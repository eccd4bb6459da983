class NilClass
  singleton_class.undef_method :new

  def to_a = []
  def to_h = {}
  def to_i = 0
  def to_f = 0.0
  def to_r = Primitive.rational(0, 1)
  def to_c = Primitive.complex(0, 0)
  def rationalize(_tolerance = nil) = Primitive.rational(0, 1)
  def =~(_other) = nil
  def &(_other) = false
  def |(other) = other ? true : false
  alias ^ |
end

class TrueClass
  singleton_class.undef_method :new

  def &(other) = other ? true : false
  def |(_other) = true
  def ^(other) = other ? false : true
end

class FalseClass
  singleton_class.undef_method :new

  def &(_other) = false
  def |(other) = other ? true : false
  alias ^ |
end
