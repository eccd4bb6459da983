class << Primitive
  def rb_Integer(object) = Kernel.Integer(object)
  def rb_Float(object) = Kernel.Float(object)
  def rb_Rational(numerator, denominator) = Kernel.Rational(numerator, denominator)
  def rb_Complex(real, imaginary) = Kernel.Complex(real, imaginary)
  def rb_complex_new(real, imaginary) = Complex.rect(real, imaginary)
  def rb_to_float(object) = Numeric === object ? to_float(object) : raise(TypeError, "can't convert #{describe(object)} into Float")
  def rb_str_to_dbl(text, is_strict) = is_strict ? Kernel.Float(to_str(text)) : to_str(text).to_f
  alias rb_cstr_to_dbl rb_str_to_dbl

  def rb_num_coerce_bin(left, right, operator) = coerce_binary(left, operator, right)
  def rb_num_coerce_bit(left, right, operator) = coerce_bitwise(left, operator, right)
  def rb_num_coerce_relop(left, right, operator) = coerce_relation(left, operator, right)

  def rb_num_coerce_cmp(left, right, operator)
    pair = coerce_operands(left, right, false)
    pair[0].__send__(operator, pair[1]) if pair
  end
end
