# Enumerable's methods that search, fold and order.
module Enumerable
  def find(if_none = nil, &block)
    return Primitive.enumerator(self, :find, *(nil == if_none ? [] : [if_none])) unless block_given?

    Primitive.each_values(self) do |item, values|
      return item if values ? Primitive.yield_packed(values, &block) : yield(item)
    end
    if_none&.call
  end
  alias detect find

  def find_index(wanted = (by_block = true))
    return Primitive.enumerator(self, :find_index) if by_block && !block_given?

    Primitive.warn("given block not used") if block_given? && !by_block
    index = 0
    Primitive.each_values(self) do |item, values|
      return index if by_block ? (values ? yield(*values) : yield(item)) : Primitive.equal?(item, wanted)

      index += 1
    end
    nil
  end

  def include?(wanted)
    Primitive.each_item(self) { |item| return true if Primitive.equal?(item, wanted) }
    false
  end
  alias member? include?

  def count(wanted = (by_block = true))
    Primitive.warn("given block not used") if block_given? && !by_block
    count = 0
    Primitive.each_values(self) do |item, values|
      count += 1 if by_block ? !block_given? || (values ? yield(*values) : yield(item)) : Primitive.equal?(item, wanted)
    end
    count
  end

  def all?(pattern = (no_pattern = true))
    Primitive.warn("given block not used") if block_given? && !no_pattern
    Primitive.each_values(self) do |item, values|
      passed = no_pattern ? (block_given? ? (values ? yield(*values) : yield(item)) : item) : Primitive.pattern_matches?(pattern, item)
      return false unless passed
    end
    true
  end

  def any?(pattern = (no_pattern = true))
    Primitive.warn("given block not used") if block_given? && !no_pattern
    Primitive.each_values(self) do |item, values|
      return true if no_pattern ? (block_given? ? (values ? yield(*values) : yield(item)) : item) : Primitive.pattern_matches?(pattern, item)
    end
    false
  end

  def none?(pattern = (no_pattern = true))
    Primitive.warn("given block not used") if block_given? && !no_pattern
    Primitive.each_values(self) do |item, values|
      return false if no_pattern ? (block_given? ? (values ? yield(*values) : yield(item)) : item) : Primitive.pattern_matches?(pattern, item)
    end
    true
  end

  def one?(pattern = (no_pattern = true))
    Primitive.warn("given block not used") if block_given? && !no_pattern
    found = false
    Primitive.each_values(self) do |item, values|
      next unless no_pattern ? (block_given? ? (values ? yield(*values) : yield(item)) : item) : Primitive.pattern_matches?(pattern, item)
      return false if found

      found = true
    end
    found
  end

  def inject(total = (empty = true; nil), operator = (no_operator = true))
    unless no_operator && block_given?
      raise ArgumentError, "wrong number of arguments (given 0, expected 1..2)" if empty

      Primitive.warn_verbose("given block not used") if block_given?
      return Primitive.inject_operator(self, true, nil, total) if no_operator

      return Primitive.inject_operator(self, false, total, operator)
    end

    if (items = Primitive.plain_items(self))
      index = empty ? 0 : -1
      total = Primitive.array_at(items, 0) if empty
      total = yield total, Primitive.array_at(items, index) while (index += 1) < Primitive.array_size(items)
    else
      Primitive.each_item(self) do |item|
        total = empty ? item : yield(total, item)
        empty = nil
      end
    end
    total
  end
  alias reduce inject

  def sum(total = 0)
    if Range === self && Integer === total && !block_given?
      low, high, exclusive = Primitive.range_parts(self)
      if Integer === low && Integer === high
        high -= 1 if exclusive
        return high < low ? total : total + (high - low + 1) * (high + low) / 2
      end
    end
    running = [total] unless Integer === total
    Primitive.each_item(self) do |term|
      term = yield term if block_given?
      running || !(Integer === term) ? Primitive.sum_add(running ||= [total], term) : total += term
      nil
    end
    running ? Primitive.sum_total(running) : total
  end

  def sort(&block) = Primitive.enumerable_items(self).sort!(&block)

  def sort_by(&block)
    return Primitive.sized_enumerator(self, :sort_by) unless block_given?

    items = []
    keys = []
    Primitive.each_values(self) do |item, values|
      key = values ? Primitive.yield_packed(values, &block) : yield(item)
      Primitive.array_push(keys || Primitive.reentered(:sort_by), key)
      Primitive.array_push(items, item)
    end
    sorted = Primitive.array_sort_by_keys(items, keys)
    keys = nil
    sorted
  end

  def min(count = nil, &block) = Primitive.enumerable_extreme(self, count, -1, &block)
  def max(count = nil, &block) = Primitive.enumerable_extreme(self, count, 1, &block)

  def min_by(count = nil, &block)
    return Primitive.sized_enumerator(self, :min_by, *(nil == count ? [] : [count])) unless block_given?

    Primitive.enumerable_extreme_by(self, count, -1, &block)
  end

  def max_by(count = nil, &block)
    return Primitive.sized_enumerator(self, :max_by, *(nil == count ? [] : [count])) unless block_given?

    Primitive.enumerable_extreme_by(self, count, 1, &block)
  end

  def minmax
    bounds = nil
    Primitive.each_item(self) do |item|
      next bounds = [item, item] unless bounds

      low, high = bounds
      to_low = block_given? ? Primitive.ordering(yield(item, low), item, low) : Primitive.compare(item, low)
      to_high = block_given? ? Primitive.ordering(yield(item, high), item, high) : Primitive.compare(item, high)
      bounds[0] = item if to_low < 0
      bounds[1] = item if to_high > 0
    end
    bounds || [nil, nil]
  end

  def minmax_by(&block)
    return Primitive.sized_enumerator(self, :minmax_by) unless block_given?

    bounds = low = high = nil
    Primitive.each_values(self) do |item, values|
      key = values ? Primitive.yield_packed(values, &block) : yield(item)
      unless bounds
        low = high = key
        next bounds = [item, item]
      end
      low, bounds[0] = key, item if Primitive.compare(key, low) < 0
      high, bounds[1] = key, item if Primitive.compare(key, high) > 0
    end
    bounds || [nil, nil]
  end
end

class << Primitive
  def enumerable_items(source)
    items = []
    each_item(source) { |item| Primitive.array_push(items, item); nil }
    items
  end

  def inject_operator(source, empty, total, operator)
    operator = Primitive.to_sym(operator)
    is_plain = %i[+ * | & ^ -].include?(operator) && Primitive.builtin_method?(0, operator) && Primitive.responds_to?(0, operator)
    each_item(source) do |item|
      total = if empty
                item
              elsif is_plain && Integer === total
                integer_operation(total, operator, item)
              else
                Kernel === total ? total.public_send(operator, item) : total.__send__(operator, item)
              end
      empty = nil
    end
    total
  end

  def integer_operation(left, operator, right)
    case operator
    when :+ then left + right
    when :* then left * right
    when :| then left | right
    when :& then left & right
    when :^ then left ^ right
    else left - right
    end
  end

  # The least item if `side` is -1, the greatest if it is 1; or the `count` most extreme.
  def enumerable_extreme(source, count, side, &block)
    unless nil == count
      count = Primitive.to_long(count)
      bound = nil
      unless_beaten = proc { |item| Integer === bound && Integer === item && (side < 0 ? item > bound : item < bound) ? Primitive : item }
      return enumerable_top(source, count, side, unless_beaten) do |items|
        items.sort!(&block)
        bound = items[side < 0 ? count - 1 : -count] unless block_given?
        items
      end
    end

    best = found = nil
    each_item(source) do |item|
      order = block_given? ? Primitive.ordering(yield(item, best), item, best) : Primitive.compare(item, best) if found
      best = item if !found || order == side
      found = true
      nil
    end
    best
  end

  def enumerable_extreme_by(source, count, side, &block)
    unless nil == count
      count = Primitive.to_long(count)
      if count > 0 && Primitive.single_valued?(source) == :array && Primitive.array_size(source) <= (count * 4) + 32
        sorted = Primitive.array_copy(source).sort_by!(&block)
        return side < 0 ? sorted.first(count) : sorted.last(count).reverse!
      end

      last_kept = nil
      with_key = proc do |item|
        key = yield item
        last_kept && Primitive.compare(key, last_kept[0]) == -side ? Primitive : [key, item]
      end
      pairs = enumerable_top(source, count, side, with_key) do |keyed|
        last_kept = keyed.sort_by!(&:first)[side < 0 ? count - 1 : -count]
        keyed
      end
      return pairs.map!(&:last)
    end

    best = best_key = found = nil
    each_values(source) do |item, values|
      key = values ? Primitive.yield_packed(values, &block) : yield(item)
      if Integer === key && Integer === best_key
        next unless side < 0 ? key < best_key : key > best_key
      elsif found
        next unless Primitive.compare(key, best_key) == side
      end
      found = true
      best = item
      best_key = key
    end
    best
  end

  # Holds only a few times `count` entries at once. The block sorts an Array of them. `Primitive` for an entry drops its item.
  def enumerable_top(source, count, side, make_entry)
    count = Primitive.to_long(count)
    raise ArgumentError, "negative size (#{count})" if count < 0

    entries = []
    return entries if count == 0

    each_item(source) do |item|
      entry = make_entry.call(item)
      next if Primitive.identical?(entry, Primitive)

      Primitive.array_push(entries, entry)
      entries = side < 0 ? yield(entries).first(count) : yield(entries).last(count) if entries.size >= count * 4
      nil
    end
    side < 0 ? yield(entries).first(count) : yield(entries).last(count).reverse!
  end
end
