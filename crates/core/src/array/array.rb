class Array
  include Enumerable

  def initialize(size = (no_size = true), value = (no_value = true; nil))
    Primitive.check_frozen(self)
    if no_size
      Primitive.warn_verbose("given block not used") if block_given?
      Primitive.array_reset(self, 0)
    elsif no_value && !(Integer === size) && (other = Primitive.try_ary(size))
      Primitive.array_replace(self, other)
    elsif block_given?
      size = Primitive.array_reset(self, size)
      Primitive.warn("block supersedes default value argument") unless no_value
      index = 0
      while index < size
        Primitive.array_set(self, index, yield(index))
        index += 1
      end
    else
      Primitive.array_reset(self, size, value)
    end
    self # rubocop:disable Lint/Void -- CRuby returns it
  end

  def fetch(index, default = (no_default = true))
    Primitive.warn("block supersedes default value argument") if block_given? && !no_default
    offset = Integer === index && index >= 0 && index < 0x4000_0000 ? index : Primitive.to_long(index)
    size = Primitive.array_size(self)
    return Primitive.array_at(self, offset < 0 ? offset + size : offset) if offset < size && offset + size >= 0
    return yield index if block_given?
    return default unless no_default

    raise IndexError, "index #{offset} outside of array bounds: #{-size}...#{size}"
  end

  def fetch_values(*indices, &block) = indices.map! { |index| fetch(index, &block) }

  def fill(*arguments)
    least = block_given? ? 0 : 1
    unless arguments.size >= least && arguments.size <= least + 2
      raise ArgumentError, "wrong number of arguments (given #{arguments.size}, expected #{least}..#{least + 2})"
    end

    index, stop = Primitive.array_fill_span(self, arguments[least], arguments[least + 1])
    return Primitive.array_fill(self, index, stop, arguments[0]) unless block_given?

    while index < stop
      value = yield index
      break if index >= Primitive.array_size(self)

      Primitive.array_set(self, index, value)
      index += 1
    end
    self
  end

  def uniq(&block) = block_given? ? Primitive.array_uniq_by(self, &block) : Primitive.array_uniq(self)

  def uniq!(&block)
    Primitive.check_frozen(self)
    distinct = block_given? ? Primitive.array_uniq_by(self, &block) : Primitive.array_uniq(self)
    Primitive.array_replace(self, distinct) unless Primitive.array_size(distinct) == Primitive.array_size(self)
  end

  def sort_by!(&block)
    return Primitive.enumerator(self, :sort_by!) { Primitive.array_size(self) } unless block_given?

    Primitive.check_frozen(self)
    Primitive.array_size(self) > 1 ? Primitive.array_replace(self, sort_by(&block)) : self
  end

  def minmax = block_given? ? super : Primitive.array_minmax(self)

  def sum(total = 0)
    return Primitive.array_sum(self, total) unless block_given?

    running = [total] unless Integer === total
    index = 0
    while index < Primitive.array_size(self)
      term = yield Primitive.array_at(self, index)
      index += 1
      if running || !(Integer === term)
        Primitive.sum_add(running ||= [total], term)
      else
        total += term
      end
    end
    running ? Primitive.sum_total(running) : total
  end

  def zip(*others, &block)
    size = Primitive.array_size(self)
    others.map! { |other| Primitive.try_ary(other) || Primitive.array_take_from(other, size) }
    rows = [] unless block_given?
    spread = Primitive.block_takes_pair?(&block)
    index = 0
    while index < Primitive.array_size(self)
      row = Primitive.array_zip_row(Primitive.array_at(self, index), others, index)
      rows ? Primitive.array_push(rows, row) : spread ? yield(*row) : yield(row)
      index += 1
    end
    rows
  end

  def to_h
    hash = {}
    index = 0
    while index < Primitive.array_size(self)
      item = Primitive.array_at(self, index)
      item = yield item if block_given?
      pair = Primitive.try_ary(item)
      raise TypeError, "wrong element type #{Primitive.class_name(item)} at #{index} (expected array)" unless pair
      unless Primitive.array_size(pair) == 2
        raise ArgumentError, "wrong array length at #{index} (expected 2, was #{Primitive.array_size(pair)})"
      end

      hash[Primitive.array_at(pair, 0)] = Primitive.array_at(pair, 1)
      index += 1
    end
    hash
  end
end

class << Primitive
  # Keeps the items for which the block is true, and tells whether any went. If the block jumps
  # out, the items that it has rejected so far still go.
  def array_keep(array)
    read = kept = 0
    begin
      while read < Primitive.array_size(array)
        item = Primitive.array_at(array, read)
        if yield item
          Primitive.array_set(array, kept, item) if kept != read
          kept += 1
        end
        read += 1
      end
    ensure
      Primitive.array_remove(array, kept, read) if kept != read
    end
    kept != read
  end

  def array_uniq_by(array)
    return Primitive.array_copy(array) if Primitive.array_size(array) <= 1

    firsts = {}
    index = 0
    while index < Primitive.array_size(array)
      item = Primitive.array_at(array, index)
      key = yield item
      firsts[key] = item unless firsts.key?(key)
      index += 1
    end
    firsts.values
  end

  def array_take_from(source, count)
    unless Primitive.responds_to?(source, :each)
      raise TypeError, "wrong argument type #{Primitive.class_name(source)} (must respond to :each)"
    end

    enumerable_take(source, count)
  end

  def array_slice_by_sequence(array, sequence)
    stride = Primitive.to_long(sequence.step)
    first = sequence.begin
    last = sequence.end
    exclusive = sequence.exclude_end?
    if stride < 0
      first, last = last, first
      first, exclusive = Primitive.to_long(first) + 1, false if exclusive && first
    end
    size = Primitive.array_size(array)
    slice = Primitive.array_copy(array)[Range.new(first, last, exclusive)]
    if stride.abs > 1
      stop = last ? Primitive.to_long(last) : -1
      stop += size if stop < 0
      stop += 1 unless exclusive && last
      start = first ? Primitive.to_long(first) : 0
      raise RangeError, "#{sequence.inspect} out of range" if !slice || stop - (start < 0 ? start + size : start) > size
    end
    return unless slice
    raise ArgumentError, "slice step cannot be zero" if stride == 0

    slice.reverse! if stride < 0
    Array.new(slice.size.ceildiv(stride.abs)) { |index| slice[index * stride.abs] }
  end
end
