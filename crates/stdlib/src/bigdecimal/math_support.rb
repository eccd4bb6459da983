# What `bigdecimal/math`, which is the installed Ruby's, expects of the rest of the library.
class BigDecimal
  module Internal
    class << self
      def coerce_to_bigdecimal(number, digits, function) = Primitive.decimal_math_arguments(number, digits == 0 ? 16 : digits, function).first
      def coerce_validate_prec(digits, function) = Primitive.decimal_count(digits, "Zero or negative precision for #{function}", 1)
      def infinity_computation_result = Primitive.decimal_special(Float::INFINITY)
      def nan_computation_result = Primitive.decimal_special(Float::NAN)
    end
  end

  def _decimal_shift(places) = @units == 0 ? self : Primitive.decimal(@units, @power + Primitive.to_int(places))
end
