# Enumerable's methods that visit, collect and filter.
#
# `each` may yield any number of values. Some methods pass them all on to their block; the others
# see one item, through `Primitive.each_item`. The hottest index an Array directly, when
# `Primitive.plain_items` allows it. Blocks given to `each` end in nil, since `each` can see that.
# rubocop:disable Lint/Void
module Enumerable
  def to_a(*arguments, **keywords)
    items = []
    if arguments.empty? && keywords.empty?
      plain = Primitive.plain_items(self)
      return Primitive.array_copy(plain) if plain

      Primitive.each_item(self) { |item| Primitive.array_push(items, item); nil }
    else
      each(*arguments, **keywords) { |*values| Primitive.array_push(items, Primitive.pack_values(values)); nil }
    end
    items
  end
  alias entries to_a

  def to_h(*arguments)
    hash = {}
    each(*arguments) do |*values|
      Primitive.hash_add_pair(hash, block_given? ? yield(*values) : Primitive.pack_values(values))
      nil
    end
    hash
  end

  def each_entry(*arguments, &block)
    return Primitive.sized_enumerator(self, :each_entry, *arguments) unless block_given?

    each(*arguments) { |*values| Primitive.yield_packed(values, &block); nil }
    self
  end

  def each_with_index(*arguments)
    return Primitive.sized_enumerator(self, :each_with_index, *arguments) unless block_given?

    index = -1
    if Primitive.array_size(arguments) > 0
      each(*arguments) { |*values| yield Primitive.pack_values(values), index += 1 }
    elsif (items = Primitive.plain_items(self))
      yield Primitive.array_at(items, index), index while (index += 1) < Primitive.array_size(items)
    else
      Primitive.each_item(self) { |item| yield item, index += 1 }
    end
    self
  end

  def each_with_object(memo)
    return Primitive.sized_enumerator(self, :each_with_object, memo) unless block_given?

    if (items = Primitive.plain_items(self))
      index = -1
      yield Primitive.array_at(items, index), memo while (index += 1) < Primitive.array_size(items)
    else
      Primitive.each_item(self) { |item| yield item, memo }
    end
    memo
  end

  def reverse_each(*arguments, &block)
    return Primitive.sized_enumerator(self, :reverse_each, *arguments) unless block_given?

    items = []
    each(*arguments) { |*values| Primitive.array_push(items, Primitive.pack_values(values)); nil }
    items.reverse_each(&block)
    self
  end

  def cycle(count = nil, &block)
    unless block_given?
      return Primitive.enumerator(self, :cycle, *(nil == count ? [] : [count])) do
        Primitive.cycle_size(Primitive.enumerable_size(self), count)
      end
    end
    return if nil != count && (count = Primitive.to_long(count)) <= 0

    rounds = []
    Primitive.each_values(self) do |item, values|
      Primitive.array_push(rounds, item)
      Primitive.array_push(rounds, values)
      values ? Primitive.yield_packed(values, &block) : yield(item)
    end
    index = -2
    while Primitive.array_size(rounds) > 0 && (!count || (count -= 1) > 0)
      while (index += 2) < Primitive.array_size(rounds)
        values = Primitive.array_at(rounds, index + 1)
        values ? Primitive.yield_packed(values, &block) : yield(Primitive.array_at(rounds, index))
      end
      index = -2
      Primitive.interrupt_point
    end
  end

  def map(&block)
    return Primitive.sized_enumerator(self, :map) unless block_given?

    results = []
    if (items = Primitive.plain_items(self))
      index = -1
      while (index += 1) < Primitive.array_size(items)
        Primitive.array_push(results, yield(Primitive.array_at(items, index)))
      end
    elsif Primitive.block_takes_pair?(&block) && (Hash === self || !Primitive.single_valued?(self))
      Primitive.each_spread(self) { |values| Primitive.array_push(results, yield(*values)); nil }
    elsif Primitive.single_valued?(self)
      each { |item| Primitive.array_push(results, yield(item)) }
    else
      each { |*values| Primitive.array_push(results, yield(*values)); nil }
    end
    results
  end
  alias collect map

  def flat_map
    return Primitive.sized_enumerator(self, :flat_map) unless block_given?

    results = []
    Primitive.each_values(self) do |item, values|
      result = values ? yield(*values) : yield(item)
      nested = Array === result ? result : Primitive.try_ary(result)
      nested ? Primitive.array_concat(results, nested) : Primitive.array_push(results, result)
    end
    results
  end
  alias collect_concat flat_map

  def filter_map
    return Primitive.sized_enumerator(self, :filter_map) unless block_given?

    results = []
    Primitive.each_values(self) do |item, values|
      result = values ? yield(*values) : yield(item)
      Primitive.array_push(results, result) if result
    end
    results
  end

  def select(&block)
    return Primitive.sized_enumerator(self, :select) unless block_given?

    results = []
    if (items = Primitive.plain_items(self))
      index = -1
      while (index += 1) < Primitive.array_size(items)
        element = Primitive.array_at(items, index)
        Primitive.array_push(results, element) if yield element
      end
    else
      Primitive.each_values(self) do |item, values|
        Primitive.array_push(results, item) if values ? Primitive.yield_packed(values, &block) : yield(item)
      end
    end
    results
  end
  alias filter select
  alias find_all select

  def reject(&block)
    return Primitive.sized_enumerator(self, :reject) unless block_given?

    results = []
    Primitive.each_values(self) do |item, values|
      Primitive.array_push(results, item) unless values ? Primitive.yield_packed(values, &block) : yield(item)
    end
    results
  end

  def compact
    results = []
    Primitive.each_item(self) { |item| Primitive.array_push(results, item) unless nil == item; nil }
    results
  end

  def grep(pattern, &block) = Primitive.enumerable_grep(self, pattern, true, &block)
  def grep_v(pattern, &block) = Primitive.enumerable_grep(self, pattern, false, &block)

  def partition(&block)
    return Primitive.sized_enumerator(self, :partition) unless block_given?

    chosen = []
    others = []
    Primitive.each_values(self) do |item, values|
      Primitive.array_push((values ? Primitive.yield_packed(values, &block) : yield(item)) ? chosen : others, item)
    end
    [chosen, others]
  end

  def group_by(&block)
    return Primitive.sized_enumerator(self, :group_by) unless block_given?

    groups = {}
    Primitive.each_values(self) do |item, values|
      Primitive.hash_group(groups, values ? Primitive.yield_packed(values, &block) : yield(item), item)
    end
    groups
  end

  def tally(counts = {})
    counts = Primitive.to_hash(counts)
    Primitive.check_frozen(counts)
    Primitive.each_item(self) { |item| Primitive.hash_tally(counts, item) }
    counts
  end

  def uniq
    firsts = {}
    Primitive.each_values(self) do |item, values|
      key = block_given? ? (values ? yield(*values) : yield(item)) : item
      firsts[key] = item unless firsts.key?(key)
    end
    firsts.values
  end

  def first(count = (just_one = true))
    unless just_one
      raise ArgumentError, "array size too big" if (count = Primitive.to_long(count)) >= 2**60

      return Primitive.enumerable_take(self, count)
    end

    first = nil
    Primitive.each_item(self) { |item| first = item; break } # rubocop:disable Lint/UnreachableLoop
    first
  end

  def take(count) = Primitive.enumerable_take(self, count)

  def take_while
    return Primitive.enumerator(self, :take_while) unless block_given?

    items = []
    Primitive.each_values(self) do |item, values|
      break unless values ? yield(*values) : yield(item)

      Primitive.array_push(items, item)
    end
    items
  end

  def drop(count)
    count = Primitive.to_long(count)
    raise ArgumentError, "attempt to drop negative size" if count < 0

    items = []
    Primitive.each_item(self) { |item| count > 0 ? count -= 1 : Primitive.array_push(items, item); nil }
    items
  end

  def drop_while(&block)
    return Primitive.enumerator(self, :drop_while) unless block_given?

    items = []
    Primitive.each_values(self) do |item, values|
      next if Primitive.array_size(items) == 0 && (values ? Primitive.yield_packed(values, &block) : yield(item))

      Primitive.array_push(items, item)
    end
    items
  end

  def zip(*others, &block)
    arrays = Primitive.zip_arrays(others)
    sources = others.map { |other| other.to_enum(:each) } unless arrays
    rows = [] unless block_given?
    index = -1
    Primitive.each_item(self) do |item|
      row = arrays ? Primitive.array_zip_row(item, arrays, index += 1) : Primitive.zip_row(item, sources)
      rows ? Primitive.array_push(rows, row) : Primitive.block_takes_pair?(&block) ? yield(*row) : yield(row)
      nil
    end
    rows
  end
end
# rubocop:enable Lint/Void

class << Primitive
  def pack_values(values) = Primitive.array_size(values) > 1 ? values : Primitive.array_at(values, 0)

  # Yields each item: one value as it is, several as an Array, none as nil.
  def each_item(source, &block)
    return source.each(&block) if Primitive.single_valued?(source)

    source.__send__(:each) do |*values|
      Primitive.interrupt_point
      yield Primitive.array_size(values) > 1 ? values : Primitive.array_at(values, 0)
    end
  end

  # Yields each item, and the values behind it unless there was exactly one.
  def each_values(source)
    kind = Primitive.single_valued?(source)
    if kind == :array
      index = -1
      yield Primitive.array_at(source, index), nil while (index += 1) < Primitive.array_size(source)
    elsif kind == :integers
      number = Primitive.range_low(source) - 1
      last = Primitive.range_high(source) - (Primitive.range_exclusive?(source) ? 1 : 0)
      while (number += 1) <= last
        yield number, nil
        Primitive.interrupt_point
      end
    elsif kind
      source.each { |item| yield item, nil }
    else
      source.__send__(:each) do |*values|
        Primitive.interrupt_point
        Primitive.array_size(values) == 1 ? yield(values[0], nil) : yield(pack_values(values), values)
        nil
      end
    end
  end

  # Yields the item that `values` make, in the way that the block can take it.
  def yield_packed(values, &block)
    Primitive.array_size(values) > 1 && !Primitive.block_takes_pair?(&block) ? yield(values) : yield(*values)
  end

  # Yields each Array of values, where a Hash's key and value count as two.
  def each_spread(source, &block)
    return source.each(&block) if Primitive.single_valued?(source)

    source.__send__(:each) { |*values| yield values }
  end

  def enumerable_size(source) = (source.__send__(:size) if Primitive.responds_to?(source, :size))
  def sized_enumerator(source, name, *arguments) = enumerator(source, name, *arguments) { enumerable_size(source) }

  def cycle_size(size, count)
    count = Primitive.to_long(count) unless nil == count
    return size if nil == size || size == 0
    return Float::INFINITY if nil == count

    count > 0 ? size * count : 0
  end

  def enumerable_take(source, count)
    count = Primitive.to_long(count)
    raise ArgumentError, "attempt to take negative size" if count < 0

    items = []
    return items if count == 0

    each_item(source) do |item|
      Primitive.array_push(items, item)
      break if Primitive.array_size(items) >= count
    end
    items
  end

  # Many short matches add up, and the loop around them has no block that could be interrupted.
  def pattern_matches?(pattern, item)
    Primitive.interrupt_point
    pattern === item
  end

  def enumerable_grep(source, pattern, wanted, &block)
    # With no block to see `$~`, it is left alone.
    quiet = !block_given? && Regexp === pattern && Primitive.builtin_method?(pattern, :===)
    results = []
    each_values(source) do |item, values|
      text = Symbol === item ? item : Primitive.try_str(item) if quiet
      Primitive.interrupt_point
      matched = quiet ? text && pattern.match?(text) : pattern === item
      next unless (matched ? true : false) == wanted

      item = values ? Primitive.yield_packed(values, &block) : yield(item) if block_given?
      Primitive.array_push(results, item)
    end
    results
  end

  # The arguments of `zip` as Arrays, or nil if some must be enumerated.
  def zip_arrays(others)
    arrays = others.map { |other| Primitive.try_ary(other) or break }
    return arrays if arrays

    others.each do |other|
      next if Primitive.responds_to?(other, :each)

      raise TypeError, "wrong argument type #{Primitive.class_name(other)} (must respond to :each)"
    end
    nil
  end

  # A source that has ended is replaced by nil.
  def zip_row(item, sources)
    row = [item]
    sources.each_index do |index|
      Primitive.array_push(row, sources[index]&.next)
    rescue StopIteration
      Primitive.array_push(row, sources[index] = nil)
    end
    row
  end
end
