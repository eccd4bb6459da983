# Each function of the installed `bigdecimal/math`, to fewer digits than were asked for, since old releases give more.
require "bigdecimal"
require "bigdecimal/math"

def show(*call)
  result = Array(BigMath.public_send(*call, 30))
  puts "#{call.join(' ')}: #{result.map { |number| BigDecimal(number).mult(1, 25) }.join(' ')}"
rescue ArgumentError, FloatDomainError, Math::DomainError => error
  puts "#{call.join(' ')}: #{error.class}"
end

%i[PI E].each { |constant| show(constant) }
numbers = %w[0 0.001 -0.75 2.5 40 NaN].map { |text| BigDecimal(text) }
functions = %i[sqrt cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh log2 log10 log1p expm1 erf erfc gamma lgamma]
(functions & BigMath.singleton_methods).product(numbers) { |call| show(*call) }
(%i[hypot atan2] & BigMath.singleton_methods).product(numbers, [3, 0.5, -2r / 3]) { |call| show(*call) }
p BigMath.frexp(123.456), BigMath.ldexp(2, 3) if BigMath.respond_to?(:frexp)
