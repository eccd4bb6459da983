# Drawing elements of an Array at random.
class Array
  def shuffle(random: Random) = Primitive.array_shuffle(Primitive.array_copy(self), random)

  def shuffle!(random: Random)
    Primitive.check_frozen(self)
    Primitive.array_shuffle(self, random)
  end

  def sample(count = (just_one = true), random: Random)
    size = Primitive.array_size(self)
    return Primitive.array_at(self, size < 2 ? 0 : Primitive.random_index(random, size)) if just_one

    count = Primitive.to_long(count)
    raise ArgumentError, "negative sample number" if count < 0

    count = size if count > size
    twister = Primitive.twister_of(random)
    draws = twister ? Primitive.twister_draws(twister, size, count) : Array.new(count) { Primitive.random_index(random, size - it) }
    Primitive.array_sample(self, draws)
  end
end

class << Primitive
  def random_index(generator, size)
    twister = twister_of(generator)
    return Primitive.twister_upto(twister, size - 1) if twister

    index = Primitive.to_int(generator.rand(size))
    raise RangeError, "random number too #{index < 0 ? 'small' : 'big'} #{index}" if index < 0 || index >= size

    index
  end

  def array_shuffle(array, generator)
    twister = twister_of(generator)
    return Primitive.twister_shuffle(twister, array) if twister

    size = Primitive.array_size(array)
    (size - 1).downto(1) do |last|
      index = random_index(generator, last + 1)
      raise "modified during shuffle" if Primitive.array_size(array) != size

      item = Primitive.array_at(array, last)
      Primitive.array_set(array, last, Primitive.array_at(array, index))
      Primitive.array_set(array, index, item)
    end
    array
  end
end
