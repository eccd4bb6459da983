# A source of numbers is either a twister (see mod.rs), or an Array that holds an object with `bytes`.
class Random
  module Formatter
    def random_number(limit = nil)
      source = Primitive.random_source(self)
      (Primitive.random_within(source, Primitive.random_limit(limit)) if limit) || Primitive.random_float(source, false)
    end

    def rand(*limit) = Primitive.random_strictly(Primitive.random_source(self), limit.map { it && Primitive.random_limit(it) })
  end

  include Formatter
  extend Formatter

  class << self
    def rand(*limit) = Primitive.random_strictly(Primitive.default_twister, limit)
    def bytes(count) = Primitive.twister_bytes(Primitive.default_twister, count)
    def urandom(count) = Primitive.system_random_bytes(count)
    def new_seed = Primitive.random_integer_from(Primitive.system_random_bytes(16))
    def seed = Primitive.ivar(Primitive.default_twister, :seed)

    def srand(seed = Random.new_seed)
      previous = Primitive.ivar(Primitive.default_twister, :seed)
      Primitive.seed_default_twister(Primitive.to_int(seed))
      previous
    end
  end

  attr_reader :seed

  def initialize(seed = Random.new_seed)
    Primitive.check_frozen(self)
    @seed = Primitive.to_int(seed)
    @twister = Primitive.twister_new(@seed)
  end

  def initialize_copy(other)
    super
    @seed = other.seed
    @twister = Primitive.twister_copy(Primitive.ivar(other, :twister))
    self
  end

  def rand(limit = (unit = true))
    return Primitive.twister_float(@twister, false) if unit

    return Primitive.twister_upto(@twister, limit - 1) if Integer === limit && limit > 0

    Primitive.random_strictly(@twister, [limit])
  end

  def bytes(count) = Primitive.twister_bytes(@twister, count)

  def ==(other)
    Primitive.identical?(Primitive.class_of(self), Primitive.class_of(other)) && @seed == other.seed &&
      Primitive.twister_state(@twister) == Primitive.twister_state(Primitive.ivar(other, :twister))
  end

  private

  def marshal_dump = [*Primitive.twister_state(@twister), @seed]

  def marshal_load(parts)
    raise TypeError, "wrong argument type #{Primitive.describe(parts)} (expected Array)" unless Array === parts
    raise ArgumentError, "wrong dump data" unless parts.size.between?(1, 3)

    @twister = Primitive.twister_restore(Primitive.to_int(parts[0]), parts[1] || 1)
    @seed = Primitive.to_int(parts[2] || 0)
    self
  end

  def state = Primitive.twister_state(@twister)[0]
  def left = Primitive.twister_state(@twister)[1]
end

module Kernel
  def rand(limit = nil)
    twister = Primitive.default_twister
    return Primitive.random_in_range(twister, limit) if Range === limit

    limit = limit ? Primitive.to_int(limit).abs : 0
    limit == 0 ? Primitive.twister_float(twister, false) : Primitive.twister_upto(twister, limit - 1)
  end

  def srand(seed = Random.new_seed) = Random.srand(seed)

  module_function :rand, :srand
end

class << Primitive
  def default_twister = @default_twister || seed_default_twister(Random.new_seed)

  def seed_default_twister(seed)
    @default_twister = Primitive.twister_new(seed)
    Primitive.set_ivar(@default_twister, :seed, seed)
    @default_twister
  end

  # The twister behind `generator`, if it has one.
  def twister_of(generator)
    return default_twister if Primitive.identical?(generator, Random)

    Primitive.ivar(generator, :twister) if Random === generator
  end

  def random_source(generator) = twister_of(generator) || [generator]
  def random_integer_from(bytes) = bytes.unpack1("H*").to_i(16)

  def random_bits(generator, count)
    length = (count + 7) / 8
    bytes = Primitive.to_str(generator.bytes(length))
    raise RangeError, "random data too #{bytes.bytesize < length ? 'short' : 'long'}" if bytes.bytesize != length

    random_integer_from(bytes) >> (length * 8 - count)
  end

  def random_float(source, inclusive)
    Array === source ? Math.ldexp(random_bits(source[0], 53), -53) : Primitive.twister_float(source, inclusive)
  end

  def random_upto(source, limit)
    return Primitive.twister_upto(source, limit) unless Array === source

    while (number = random_bits(source[0], limit.bit_length)) > limit
      Primitive.interrupt_point
    end
    number
  end

  def random_strictly(source, arguments)
    return random_float(source, false) if arguments.empty?
    raise ArgumentError, "wrong number of arguments (given #{arguments.size}, expected 0..1)" if arguments.size > 1

    limit = arguments[0]
    raise ArgumentError, "invalid argument - nil" if nil == limit

    random_within(source, limit) or raise ArgumentError, "invalid argument - #{limit}"
  end

  def random_limit(limit)
    Range === limit || Float === limit ? limit : try_int(limit) || raise(ArgumentError, "invalid argument - #{limit}")
  end

  # A number below `limit` or in that Range; nil if there is none.
  def random_within(source, limit)
    return random_in_range(source, limit) if Range === limit
    return (random_float(source, false) * limit if random_finite(limit) > 0) if Float === limit

    limit = Primitive.to_int(limit)
    random_upto(source, limit - 1) if limit > 0
  end

  def random_finite(float) = float.finite? ? float : raise(Errno::EDOM)

  def random_in_range(source, range)
    low, high, exclusive = range_parts(range)
    raise Errno::EDOM if nil == low || nil == high
    raise ArgumentError, "invalid argument - #{range}" unless Primitive.responds_to?(high, :-)

    span = high - low
    if !(Float === span) && (count = try_int(span))
      count -= 1 if exclusive
      return (low + random_upto(source, count) if count >= 0)
    end

    span = Primitive.to_float(span)
    if span.infinite?
      half_low, half_high = [low, high].map { |bound| random_finite(Primitive.to_float(bound)) / 2 }
      return if span < 0

      return (random_float(source, !exclusive) - 0.5) * (half_high - half_low) * 2 + (half_high + half_low)
    end
    return low + random_float(source, !exclusive) * span if random_finite(span) > 0

    low + 0.0 if span == 0 && !exclusive
  end
end
