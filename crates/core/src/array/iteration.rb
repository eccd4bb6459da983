# Array's iterators. Each reads the length afresh at every step, since a block may change it.
class Array
  def each
    return Primitive.enumerator(self, :each) { Primitive.array_size(self) } unless block_given?

    index = 0
    while index < Primitive.array_size(self)
      yield Primitive.array_at(self, index)
      index += 1
    end
    self
  end

  def each_index
    return Primitive.enumerator(self, :each_index) { Primitive.array_size(self) } unless block_given?

    index = 0
    while index < Primitive.array_size(self)
      yield index
      index += 1
    end
    self
  end

  def reverse_each
    return Primitive.enumerator(self, :reverse_each) { Primitive.array_size(self) } unless block_given?

    index = Primitive.array_size(self)
    while index > 0
      index -= 1
      yield Primitive.array_at(self, index)
      index = Primitive.array_size(self) if index > Primitive.array_size(self)
    end
    self
  end

  def cycle(count = nil)
    unless block_given?
      return Primitive.enumerator(self, :cycle, *(nil == count ? [] : [count])) do
        Primitive.cycle_size(Primitive.array_size(self), count)
      end
    end

    count = Primitive.to_long(count) unless nil == count
    while Primitive.array_size(self) > 0 && (!count || (count -= 1) >= 0)
      index = 0
      while index < Primitive.array_size(self)
        yield Primitive.array_at(self, index)
        index += 1
      end
      Primitive.interrupt_point
    end
  end

  def map
    return Primitive.enumerator(self, :map) { Primitive.array_size(self) } unless block_given?

    results = []
    index = 0
    while index < Primitive.array_size(self)
      Primitive.array_push(results, yield(Primitive.array_at(self, index)))
      index += 1
    end
    results
  end
  alias collect map

  def map!
    return Primitive.enumerator(self, :map!) { Primitive.array_size(self) } unless block_given?

    Primitive.check_frozen(self)
    index = 0
    while index < Primitive.array_size(self)
      Primitive.array_set(self, index, yield(Primitive.array_at(self, index)))
      index += 1
    end
    self
  end
  alias collect! map!

  def select
    return Primitive.enumerator(self, :select) { Primitive.array_size(self) } unless block_given?

    results = []
    index = 0
    while index < Primitive.array_size(self)
      item = Primitive.array_at(self, index)
      Primitive.array_push(results, item) if yield item
      index += 1
    end
    results
  end
  alias filter select

  def reject
    return Primitive.enumerator(self, :reject) { Primitive.array_size(self) } unless block_given?

    results = []
    index = 0
    while index < Primitive.array_size(self)
      item = Primitive.array_at(self, index)
      Primitive.array_push(results, item) unless yield item
      index += 1
    end
    results
  end

  def select!(&block)
    return Primitive.enumerator(self, :select!) { Primitive.array_size(self) } unless block_given?

    Primitive.check_frozen(self)
    self if Primitive.array_keep(self, &block)
  end
  alias filter! select!

  def keep_if(&block)
    return Primitive.enumerator(self, :keep_if) { Primitive.array_size(self) } unless block_given?

    Primitive.check_frozen(self)
    Primitive.array_keep(self, &block)
    self
  end

  def reject!
    return Primitive.enumerator(self, :reject!) { Primitive.array_size(self) } unless block_given?

    Primitive.check_frozen(self)
    self if Primitive.array_keep(self) { |item| yield(item) ? false : true }
  end

  def delete_if
    return Primitive.enumerator(self, :delete_if) { Primitive.array_size(self) } unless block_given?

    Primitive.check_frozen(self)
    Primitive.array_keep(self) { |item| yield(item) ? false : true }
    self
  end

  def take_while
    return Primitive.enumerator(self, :take_while) unless block_given?

    index = 0
    index += 1 while index < Primitive.array_size(self) && yield(Primitive.array_at(self, index))
    take(index)
  end

  def drop_while
    return Primitive.enumerator(self, :drop_while) unless block_given?

    index = 0
    index += 1 while index < Primitive.array_size(self) && yield(Primitive.array_at(self, index))
    drop(index)
  end

  def find(if_none = nil)
    return Primitive.enumerator(self, :find, *(nil == if_none ? [] : [if_none])) unless block_given?

    index = 0
    while index < Primitive.array_size(self)
      item = Primitive.array_at(self, index)
      return item if yield item

      index += 1
    end
    if_none&.call
  end
  alias detect find

  def rfind(if_none = nil)
    return Primitive.enumerator(self, :rfind, *(nil == if_none ? [] : [if_none])) unless block_given?

    Primitive.array_last_index(self) { |item| return item if yield item }
    if_none&.call
  end

  def index(wanted = (by_block = true))
    unless by_block
      Primitive.warn("given block not used") if block_given?
      return Primitive.array_index(self, wanted)
    end
    return Primitive.enumerator(self, :index) unless block_given?

    index = 0
    while index < Primitive.array_size(self)
      return index if yield Primitive.array_at(self, index)

      index += 1
    end
  end
  alias find_index index

  def rindex(wanted = (by_block = true), &block)
    return block_given? ? Primitive.array_last_index(self, &block) : Primitive.enumerator(self, :rindex) if by_block

    Primitive.warn("given block not used") if block_given?
    Primitive.array_last_index(self) { |item| Primitive.equal?(item, wanted) }
  end

  def count(wanted = (by_block = true))
    unless by_block
      Primitive.warn("given block not used") if block_given?
      return Primitive.array_count(self, wanted)
    end
    return Primitive.array_size(self) unless block_given?

    count = index = 0
    while index < Primitive.array_size(self)
      count += 1 if yield Primitive.array_at(self, index)
      index += 1
    end
    count
  end

  def any?(pattern = (no_pattern = true))
    Primitive.warn("given block not used") if block_given? && !no_pattern
    index = 0
    while index < Primitive.array_size(self)
      item = Primitive.array_at(self, index)
      return true if no_pattern ? (block_given? ? yield(item) : item) : Primitive.pattern_matches?(pattern, item)

      index += 1
    end
    false
  end

  def all?(pattern = (no_pattern = true))
    Primitive.warn("given block not used") if block_given? && !no_pattern
    index = 0
    while index < Primitive.array_size(self)
      item = Primitive.array_at(self, index)
      return false unless no_pattern ? (block_given? ? yield(item) : item) : Primitive.pattern_matches?(pattern, item)

      index += 1
    end
    true
  end

  def none?(pattern = (no_pattern = true))
    Primitive.warn("given block not used") if block_given? && !no_pattern
    index = 0
    while index < Primitive.array_size(self)
      item = Primitive.array_at(self, index)
      return false if no_pattern ? (block_given? ? yield(item) : item) : Primitive.pattern_matches?(pattern, item)

      index += 1
    end
    true
  end

  def one?(pattern = (no_pattern = true))
    Primitive.warn("given block not used") if block_given? && !no_pattern
    count = index = 0
    while count < 2 && index < Primitive.array_size(self)
      item = Primitive.array_at(self, index)
      count += 1 if no_pattern ? (block_given? ? yield(item) : item) : Primitive.pattern_matches?(pattern, item)
      index += 1
    end
    count == 1
  end

  def bsearch
    return Primitive.enumerator(self, :bsearch) unless block_given?

    index = Primitive.bisect(0, Primitive.array_size(self) - 1) { |middle| yield Primitive.array_at(self, middle) }
    Primitive.array_at(self, index) if index
  end

  def bsearch_index
    return Primitive.enumerator(self, :bsearch_index) unless block_given?

    Primitive.bisect(0, Primitive.array_size(self) - 1) { |middle| yield Primitive.array_at(self, middle) }
  end
end

class << Primitive
  def array_last_index(array)
    index = Primitive.array_size(array)
    while index > 0
      index -= 1
      return index if yield Primitive.array_at(array, index)

      index = Primitive.array_size(array) if index > Primitive.array_size(array)
    end
  end

  # Binary search over the Integers from `low` to `high`, in either mode of `bsearch`.
  def bisect(low, high)
    found = nil
    while low <= high
      middle = (low + high + 1) / 2
      verdict = yield middle
      found = middle if true == verdict
      order = bisect_verdict(verdict)
      return middle if order == 0

      order < 0 ? high = middle - 1 : low = middle + 1
    end
    found
  end

  # Whether a block's answer sends the search lower (-1) or higher (1), or ends it (0).
  def bisect_verdict(verdict)
    case verdict
    when true then -1
    when false, nil then 1
    when Numeric then Primitive.compare(verdict, 0)
    else raise TypeError, "wrong argument type #{Primitive.class_name(verdict)} (must be numeric, true, false or nil)"
    end
  end
end
