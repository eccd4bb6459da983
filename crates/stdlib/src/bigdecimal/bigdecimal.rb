Primitive.define_bigdecimal
Primitive.set_ivar(Primitive, :decimal_class, BigDecimal)

# A decimal of any precision. `decimal.rs` explains its variables.
class BigDecimal < Numeric
  VERSION = "4.0.1".freeze

  {
    BASE: 1_000_000_000, EXCEPTION_ALL: 255, EXCEPTION_NaN: 2, EXCEPTION_INFINITY: 1, EXCEPTION_UNDERFLOW: 4,
    EXCEPTION_OVERFLOW: 1, EXCEPTION_ZERODIVIDE: 16, ROUND_MODE: 256, ROUND_UP: 1, ROUND_DOWN: 2, ROUND_HALF_UP: 3,
    ROUND_HALF_DOWN: 4, ROUND_CEILING: 5, ROUND_FLOOR: 6, ROUND_HALF_EVEN: 7, SIGN_NaN: 0, SIGN_POSITIVE_ZERO: 1,
    SIGN_NEGATIVE_ZERO: -1, SIGN_POSITIVE_FINITE: 2, SIGN_NEGATIVE_FINITE: -2, SIGN_POSITIVE_INFINITE: 3,
    SIGN_NEGATIVE_INFINITE: -3
  }.each { |name, value| const_set(name, value) }

  class << self
    undef_method :new

    def double_fig = 16
    def interpret_loosely(text) = Primitive.decimal_parse(Primitive.to_str(text), false)

    def _load(text)
      raise TypeError, "load failed: invalid character in the marshaled string" unless text.match?(/\A\d*:/)

      BigDecimal(text.split(":", 2).last)
    end

    def mode(which, value = nil)
      raise TypeError, "wrong argument type #{Primitive.describe(which)} (expected Integer)" unless Integer === which

      if which == ROUND_MODE
        return value.nil? ? Primitive.decimal_mode : Thread.current[:"BigDecimal.rounding_mode"] = Primitive.decimal_mode(value)
      end
      raise ArgumentError, "first argument for BigDecimal.mode invalid" if which.nobits?(EXCEPTION_ALL)

      traps = Primitive.decimal_traps
      return traps if value.nil?
      raise ArgumentError, "second argument must be true or false" unless true == value || false == value

      Thread.current[:"BigDecimal.exception_mode"] = value ? traps | (which & 23) : traps & ~which
    end

    def limit(digits = nil)
      before = Primitive.decimal_limit
      Thread.current[:"BigDecimal.precision_limit"] = Primitive.decimal_count(digits, "argument must be positive") if digits
      before
    end

    { save_rounding_mode: :"BigDecimal.rounding_mode", save_exception_mode: :"BigDecimal.exception_mode",
      save_limit: :"BigDecimal.precision_limit" }.each do |name, key|
      define_method(name) do |&block|
        before = Thread.current[key]
        block.call
      ensure
        Thread.current[key] = before
      end
    end
  end

  def nan? = @proxy.nan?
  def infinite? = @proxy.infinite?
  def finite? = @proxy.finite?
  def zero? = @proxy == 0
  def nonzero? = (self unless zero?)
  def exponent = @power + @size
  def precision = [exponent, 0].max + scale
  def n_significant_digits = @size
  def scale = [-@power, 0].max
  def precision_scale = [precision, scale]
  def hash = [@units, @power, sign].hash
  def clone = self
  alias dup clone
  def +@ = self

  def sign
    return 0 if nan?

    zero? ? (1 / @proxy <=> 0) : (@proxy <=> 0) * (finite? ? 2 : 3)
  end

  def coerce(other)
    [Primitive.decimal_operand(other, self) || raise(TypeError, "#{other.class} can't be coerced into BigDecimal"), self]
  end

  def to_r = exact && Rational(@units) * (10**@power)
  def split = [sign <=> 0, finite? ? @units.abs.to_s : abs.to_s, 10, exponent]
  def _dump(_depth = nil) = "#{Primitive.decimal_stored_digits(self)}:#{self}"

  protected

  attr_reader :units, :proxy

  def ten_power = @power

  private

  def exact = finite? || raise(FloatDomainError, Primitive.decimal_complaint(@proxy))
end

require "bigdecimal/construction"
require "bigdecimal/arithmetic"
require "bigdecimal/powers"
require "bigdecimal/math_support"

BigDecimal::NAN = BigDecimal("NaN")
BigDecimal::INFINITY = BigDecimal("Infinity")
