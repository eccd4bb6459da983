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

    draws = Array.new(count < size ? count : size) { |drawn| Primitive.random_index(random, size - drawn) }
    # CRuby reads the same draws in two ways, and a seed should give the same sample here.
    indices = draws.size <= 10 ? Primitive.sample_by_skipping(draws) : Primitive.sample_by_swapping(draws)
    # The generator may have removed elements.
    indices.all? { |index| index < Primitive.array_size(self) } ? Primitive.array_pick(self, indices) : []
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

  # Each draw counts among the indices not yet taken.
  def sample_by_skipping(draws)
    draws.each_with_object([]) do |draw, taken|
      taken << taken.sort.inject(draw) { |index, earlier| index >= earlier ? index + 1 : index }
    end
  end

  # The start of a Fisher-Yates shuffle, which records only the indices that have moved.
  def sample_by_swapping(draws)
    moved = {}
    Array.new(draws.size) do |place|
      other = place + draws[place]
      index = moved[other] || other
      moved[other] = moved[place] || place
      index
    end
  end
end
