# Filtering, merging and mapping a Hash.
class Hash
  def select(&block)
    return Primitive.enumerator(self, :select) { Primitive.hash_size(self) } unless block_given?

    Primitive.hash_filter(Primitive.hash_copy(self), true, &block)
  end
  alias filter select

  def reject(&block)
    return Primitive.enumerator(self, :reject) { Primitive.hash_size(self) } unless block_given?

    Primitive.hash_filter(Primitive.hash_copy(self), false, &block)
  end

  def keep_if(&block)
    return Primitive.enumerator(self, :keep_if) { Primitive.hash_size(self) } unless block_given?

    Primitive.hash_filter(self, true, &block)
  end

  def delete_if(&block)
    return Primitive.enumerator(self, :delete_if) { Primitive.hash_size(self) } unless block_given?

    Primitive.hash_filter(self, false, &block)
  end

  def select!(&block)
    return Primitive.enumerator(self, :select!) { Primitive.hash_size(self) } unless block_given?

    self if Primitive.hash_size(self) != Primitive.hash_size(Primitive.hash_filter(self, true, &block))
  end
  alias filter! select!

  def reject!(&block)
    return Primitive.enumerator(self, :reject!) { Primitive.hash_size(self) } unless block_given?

    self if Primitive.hash_size(self) != Primitive.hash_size(Primitive.hash_filter(self, false, &block))
  end

  def compact = Primitive.hash_remove_nils(Primitive.hash_copy_as(self, Hash))

  def compact!
    size = Primitive.hash_size(self)
    Primitive.hash_remove_nils(self)
    self if Primitive.hash_size(self) != size
  end

  def slice(*keys)
    slice = Primitive.hash_empty_like(self)
    keys.each do |key|
      value = Primitive.hash_get(self, key, Primitive)
      Primitive.hash_set(slice, key, value) unless Primitive.identical?(value, Primitive)
    end
    slice
  end

  def invert
    inverse = {}
    Primitive.hash_each(self) { |key, value| inverse[value] = key }
    inverse
  end

  def transform_values(&block)
    return Primitive.enumerator(self, :transform_values) { Primitive.hash_size(self) } unless block_given?

    Primitive.hash_map_values(Primitive.hash_copy(self), &block)
  end

  def transform_values!(&block)
    return Primitive.enumerator(self, :transform_values!) { Primitive.hash_size(self) } unless block_given?

    Primitive.check_frozen(self)
    Primitive.hash_map_values(self, &block)
  end

  def transform_keys(mapping = (no_mapping = true; nil), &block)
    return Primitive.enumerator(self, :transform_keys) { Primitive.hash_size(self) } if no_mapping && !block_given?

    mapping = Primitive.to_hash(mapping) unless no_mapping
    result = {}
    Primitive.hash_each(self) do |key, value|
      result[mapping ? Primitive.hash_rename(key, mapping, &block) : yield(key)] = value
    end
    result
  end

  def transform_keys!(mapping = (no_mapping = true; nil), &block)
    return Primitive.enumerator(self, :transform_keys!) { Primitive.hash_size(self) } if no_mapping && !block_given?

    mapping = Primitive.to_hash(mapping) unless no_mapping
    Primitive.check_frozen(self)
    written = Primitive.hash_empty_like(self)
    Primitive.hash_each(Primitive.hash_copy(self)) do |key, value|
      new_key = mapping ? Primitive.hash_rename(key, mapping, &block) : yield(key)
      Primitive.hash_delete(self, key) unless written[key]
      Primitive.hash_set(self, new_key, value)
      written[new_key] = true
    end
    self
  end
end

class << Primitive
  # Keeps the entries for which the truth of the block is `wanted`.
  def hash_filter(hash, wanted)
    Primitive.check_frozen(hash)
    hash_walk(hash) do |cursor|
      is_chosen = yield Primitive.array_at(cursor, 1), Primitive.array_at(cursor, 2)
      Primitive.hash_delete_current(hash, cursor) if (is_chosen ? true : false) != wanted
    end
  end

  def hash_map_values(hash) = hash_walk(hash) { |cursor| Primitive.hash_set_current(hash, cursor, yield(Primitive.array_at(cursor, 2))) }

  def hash_walk(hash)
    cursor = Primitive.hash_begin(hash)
    begin
      yield cursor while Primitive.hash_advance(hash, cursor)
    ensure
      Primitive.hash_end(hash)
    end
    hash
  end

  def hash_rename(key, mapping)
    new_key = Primitive.hash_get(mapping, key, Primitive)
    return new_key unless Primitive.identical?(new_key, Primitive)

    block_given? ? yield(key) : key
  end

  def hash_update(hash, others)
    index = 0
    while index < Primitive.array_size(others)
      other = Primitive.to_hash(Primitive.array_at(others, index))
      index += 1
      next Primitive.hash_add_all(hash, other) unless block_given?

      hash_each(other) do |key, value|
        old = Primitive.hash_get(hash, key, Primitive)
        next Primitive.hash_set(hash, key, value) if Primitive.identical?(old, Primitive)

        Primitive.hash_begin(hash)
        begin
          value = yield key, old, value
        ensure
          Primitive.hash_end(hash)
        end
        Primitive.hash_set(hash, key, value)
      end
    end
    hash
  end
end
