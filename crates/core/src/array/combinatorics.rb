# Combinations, permutations and products. Each walks an Array of indices into a copy of the receiver.
class Array
  def combination(count)
    size = Primitive.array_size(self)
    count = Primitive.to_long(count)
    unless block_given?
      return Primitive.enumerator(self, :combination, count) { Primitive.binomial(Primitive.array_size(self), count) }
    end
    return self if count < 0 || count > size

    items = Primitive.array_copy(self)
    indices = Array.new(count) { |index| index }
    place = 0
    while true
      yield Primitive.array_pick(items, indices)
      Primitive.reentered(:combination) if place == -1
      Primitive.interrupt_point
      place = count - 1
      place -= 1 while place >= 0 && indices[place] == size - count + place
      return self if place < 0

      indices[place] += 1
      indices[place] = indices[place - 1] + 1 while (place += 1) < count
    end
  end

  def repeated_combination(count)
    size = Primitive.array_size(self)
    count = Primitive.to_long(count)
    unless block_given?
      return Primitive.enumerator(self, :repeated_combination, count) do
        count == 0 ? 1 : Primitive.binomial(Primitive.array_size(self) + count - 1, count)
      end
    end
    return self if count < 0 || (size == 0 && count > 0)

    items = Primitive.array_copy(self)
    indices = Array.new(count, 0)
    place = 0
    while true
      yield Primitive.array_pick(items, indices)
      Primitive.reentered(:repeated_combination) if place == -1
      Primitive.interrupt_point
      place = count - 1
      place -= 1 while place >= 0 && indices[place] == size - 1
      return self if place < 0

      Primitive.array_fill(indices, place, count, indices[place] + 1)
    end
  end

  def permutation(count = nil)
    unless block_given?
      return Primitive.enumerator(self, :permutation, *(nil == count ? [] : [count])) do
        size = Primitive.array_size(self)
        Primitive.falling_factorial(size, nil == count ? size : Primitive.to_long(count))
      end
    end
    size = Primitive.array_size(self)
    count = nil == count ? size : Primitive.to_long(count)
    return self if count < 0 || count > size

    items = Primitive.array_copy(self)
    indices = Array.new(count) { |index| index }
    used = Array.new(size) { |index| index < count }
    place = 0
    while true
      yield Primitive.array_pick(items, indices)
      Primitive.reentered(:permutation) if place == -1
      Primitive.interrupt_point
      # Advance the last place that can be, then give each later place the lowest free index.
      place = count
      index = size
      while index == size
        return self if (place -= 1) < 0

        used[index = indices[place]] = false
        index += 1
        index += 1 while used[index]
      end
      used[indices[place] = index] = true
      index = 0
      while (place += 1) < count
        index += 1 while used[index]
        used[indices[place] = index] = true
      end
    end
  end

  def repeated_permutation(count, &block)
    count = Primitive.to_long(count)
    unless block_given?
      return Primitive.enumerator(self, :repeated_permutation, count) do
        count < 0 ? 0 : Primitive.array_size(self)**count
      end
    end

    Primitive.array_each_product(Array.new(count, Primitive.array_copy(self)), &block) if count >= 0
    self
  end

  def product(*others, &block)
    factors = others.unshift(self).map! { |factor| Primitive.array_copy(factor) }
    if block_given?
      Primitive.array_each_product(factors, &block)
      return self
    end

    Primitive.array_check_length(factors.inject(1) { |count, factor| count * Primitive.array_size(factor) })
    rows = []
    Primitive.array_each_product(factors) { |row| Primitive.array_push(rows, row) }
    rows
  end
end

class << Primitive
  def falling_factorial(size, count)
    count < 0 || count > size ? 0 : (size - count + 1..size).inject(1, :*)
  end

  def binomial(size, count)
    return 0 if count < 0 || count > size

    count = size - count if count * 2 > size
    falling_factorial(size, count) / falling_factorial(count, count)
  end

  def array_each_product(factors)
    return if factors.any?(&:empty?)

    indices = Array.new(factors.size, 0)
    row = factors.map(&:first)
    place = 0
    while true
      yield Primitive.array_copy(row)
      Primitive.reentered(:product) if place == -1
      Primitive.interrupt_point
      place = Primitive.array_size(factors)
      index = 0
      while index == 0
        return if (place -= 1) < 0

        factor = factors[place]
        index = indices[place] = (indices[place] + 1) % Primitive.array_size(factor)
        row[place] = factor[index]
      end
    end
  end
end
