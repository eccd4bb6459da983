class Hash
  include Enumerable

  def self.[](*arguments)
    hash = Primitive.allocate(self)
    if arguments.size == 1
      other = Primitive.try_hash(arguments[0])
      return Primitive.hash_add_all(hash, other) if other

      pairs = Primitive.try_ary(arguments[0])
      return Primitive.hash_add_pairs(hash, pairs) if pairs
    end
    raise ArgumentError, "odd number of arguments for Hash" if arguments.size.odd?

    arguments.each_slice(2) { |key, value| Primitive.hash_set(hash, key, value) }
    hash
  end

  def initialize(default = (no_default = true; nil), capacity: 0, &block)
    Primitive.check_frozen(self)
    Primitive.to_long(capacity)
    raise ArgumentError, "wrong number of arguments (given 1, expected 0)" if block_given? && !no_default

    block_given? ? Primitive.hash_set_default_proc(self, block) : Primitive.hash_set_default(self, default, false)
  end

  def default_proc=(callable)
    Primitive.check_frozen(self)
    if nil == callable
      Primitive.hash_set_default(self, nil, false)
    else
      proc = Proc === callable || !Primitive.responds_to?(callable, :to_proc) ? callable : callable.to_proc
      unless Proc === proc
        raise TypeError, "wrong default_proc type #{Primitive.class_name(callable)} (expected Proc/nil)"
      end

      Primitive.hash_set_default_proc(self, proc)
    end
  end

  def each
    return Primitive.enumerator(self, :each) { Primitive.hash_size(self) } unless block_given?

    cursor = Primitive.hash_begin(self)
    begin
      yield [Primitive.array_at(cursor, 1), Primitive.array_at(cursor, 2)] while Primitive.hash_advance(self, cursor)
    ensure
      Primitive.hash_end(self)
    end
    self
  end
  alias each_pair each

  def each_key(&block)
    return Primitive.enumerator(self, :each_key) { Primitive.hash_size(self) } unless block_given?

    Primitive.hash_each_part(self, 1, &block)
  end

  def each_value(&block)
    return Primitive.enumerator(self, :each_value) { Primitive.hash_size(self) } unless block_given?

    Primitive.hash_each_part(self, 2, &block)
  end

  def any?(pattern = (no_pattern = true))
    return Primitive.hash_size(self) > 0 if no_pattern && !block_given?

    Primitive.warn("given block not used") if block_given? && !no_pattern
    Primitive.hash_any?(self) { |key, value| no_pattern ? yield([key, value]) : pattern === [key, value] }
  end

  def assoc(wanted)
    value = Primitive.hash_get(self, wanted, Primitive)
    return [wanted, value] unless Primitive.identical?(value, Primitive)

    Primitive.hash_each(self) { |key, item| return [key, item] if Primitive.equal?(wanted, key) }
    nil
  end

  def fetch_values(*keys, &block)
    keys.map! do |key|
      value = Primitive.hash_get(self, key, Primitive)
      next value unless Primitive.identical?(value, Primitive)

      block ? yield(key) : Primitive.hash_missing_key(self, key)
    end
  end

  def <(other) = Primitive.hash_contained?(self, other, true)
  def <=(other) = Primitive.hash_contained?(self, other, false)
  def >(other) = Primitive.hash_contained?(other, self, true)
  def >=(other) = Primitive.hash_contained?(other, self, false)

  def to_h
    unless block_given?
      return Primitive.identical?(Primitive.class_of(self), Hash) ? self : Primitive.hash_copy_as(self, Hash)
    end

    hash = {}
    Primitive.hash_each(self) { |key, value| Primitive.hash_add_pair(hash, yield(key, value)) }
    hash
  end

  def to_proc
    hash = self
    ->(key) { hash[key] }
  end

  def flatten(level = 1)
    level = Primitive.to_long(level)
    items = []
    Primitive.hash_each(self) { |key, value| level == 0 ? items << [key, value] : items << key << value }
    level == 0 || level == 1 ? items : items.flatten(level < 0 ? level : level - 1)
  end
end

class << Primitive
  def hash_each(hash)
    cursor = Primitive.hash_begin(hash)
    begin
      yield Primitive.array_at(cursor, 1), Primitive.array_at(cursor, 2) while Primitive.hash_advance(hash, cursor)
    ensure
      Primitive.hash_end(hash)
    end
    hash
  end

  def hash_any?(hash)
    cursor = Primitive.hash_begin(hash)
    is_found = false
    begin
      while !is_found && Primitive.hash_advance(hash, cursor)
        is_found = true if yield Primitive.array_at(cursor, 1), Primitive.array_at(cursor, 2)
      end
    ensure
      Primitive.hash_end(hash)
    end
    is_found
  end

  # Yields each key (`part` 1) or each value (2).
  def hash_each_part(hash, part)
    cursor = Primitive.hash_begin(hash)
    begin
      yield Primitive.array_at(cursor, part) while Primitive.hash_advance(hash, cursor)
    ensure
      Primitive.hash_end(hash)
    end
    hash
  end

  def hash_missing_key(hash, key)
    shown = begin
      Primitive.inspect(key)
    rescue StandardError
      "#<#{Primitive.class_name(key)}>"
    end
    shown = "#{shown[0, 62]}..." if shown.size > 65
    raise KeyError.new("key not found: #{shown}", receiver: hash, key: key)
  end

  def hash_set_default_proc(hash, proc)
    if proc.lambda? && (arity = proc.arity) != 2 && (arity >= 0 || arity < -3)
      raise TypeError, "default_proc takes two arguments (2 for #{arity < 0 ? -arity - 1 : arity})"
    end

    Primitive.hash_set_default(hash, proc, true)
  end

  def hash_add_pair(hash, item)
    pair = Primitive.try_ary(item)
    raise TypeError, "wrong element type #{Primitive.describe(item)} (expected array)" unless pair
    unless Primitive.array_size(pair) == 2
      raise ArgumentError, "element has wrong array length (expected 2, was #{Primitive.array_size(pair)})"
    end

    Primitive.hash_set(hash, Primitive.array_at(pair, 0), Primitive.array_at(pair, 1))
  end

  def hash_add_pairs(hash, pairs)
    Primitive.array_copy(pairs).each_with_index do |item, index|
      pair = Primitive.try_ary(item)
      raise ArgumentError, "wrong element type #{Primitive.describe(item)} at #{index} (expected array)" unless pair

      size = Primitive.array_size(pair)
      raise ArgumentError, "invalid number of elements (#{size} for 1..2)" unless size == 1 || size == 2

      Primitive.hash_set(hash, Primitive.array_at(pair, 0), Primitive.array_at(pair, 1))
    end
    hash
  end
end
