# Enumerable's methods that cut a sequence into runs.
module Enumerable
  def each_slice(count)
    length = Primitive.to_long(count)
    raise ArgumentError, "invalid slice size" if length <= 0

    unless block_given?
      return Primitive.enumerator(self, :each_slice, count) do
        size = Primitive.enumerable_size(self)
        nil == size || size == Float::INFINITY ? size : (size + length - 1).div(length)
      end
    end

    slice = []
    Primitive.each_item(self) do |item|
      Primitive.array_push(slice, item)
      next if Primitive.array_size(slice) < length

      full = slice
      slice = []
      yield full
    end
    yield slice if Primitive.array_size(slice) > 0
    self
  end

  def each_cons(count)
    length = Primitive.to_long(count)
    raise ArgumentError, "invalid size" if length <= 0

    unless block_given?
      return Primitive.enumerator(self, :each_cons, count) do
        size = Primitive.enumerable_size(self)
        size && (size < length ? 0 : size - length + 1)
      end
    end

    window = []
    Primitive.each_item(self) do |item|
      full = Primitive.array_slide(window, item, length)
      yield full if full
    end
    self
  end

  def chunk(&categorize)
    return Primitive.sized_enumerator(self, :chunk) unless block_given?

    Enumerator.new do |output|
      run = run_key = nil
      Primitive.each_item(self) do |item|
        key = categorize.call(item)
        dropped = nil == key || :_separator == key
        if Symbol === key && key.start_with?("_") && !dropped && key != :_alone
          raise "symbols beginning with an underscore are reserved"
        end
        next Primitive.array_push(run, item) if run && !dropped && :_alone != key && Primitive.equal?(run_key, key)

        output << [run_key, run] if run
        run = dropped ? nil : [item]
        run_key = key
      end
      output << [run_key, run] if run
      nil
    end
  end

  def slice_when(&boundary)
    raise ArgumentError, "tried to create Proc object without a block" unless block_given?

    Primitive.slice_between(self, &boundary)
  end

  def chunk_while(&together)
    raise ArgumentError, "tried to create Proc object without a block" unless block_given?

    Primitive.slice_between(self) { |before, after| together.call(before, after) ? false : true }
  end

  def slice_before(pattern = (no_pattern = true), &test)
    Primitive.check_pattern_or_block(no_pattern, test)

    Enumerator.new do |output|
      run = nil
      Primitive.each_item(self) do |item|
        if (test ? test.call(item) : pattern === item) && run
          output << run
          run = nil
        end
        Primitive.array_push(run ||= [], item)
      end
      output << run if run
      nil
    end
  end

  def slice_after(pattern = (no_pattern = true), &test)
    Primitive.check_pattern_or_block(no_pattern, test)

    Enumerator.new do |output|
      run = nil
      Primitive.each_item(self) do |item|
        Primitive.array_push(run ||= [], item)
        next unless test ? test.call(item) : pattern === item

        output << run
        run = nil
      end
      output << run if run
      nil
    end
  end
end

class << Primitive
  def check_pattern_or_block(no_pattern, test)
    raise ArgumentError, "both pattern and block are given" if test && !no_pattern
    raise ArgumentError, "wrong number of arguments (given 0, expected 1)" if no_pattern && !test
  end

  def slice_between(source, &boundary)
    Enumerator.new do |output|
      run = previous = nil
      each_item(source) do |item|
        if run && boundary.call(previous, item)
          output << run
          run = nil
        end
        Primitive.array_push(run ||= [], previous = item)
      end
      output << run if run
      nil
    end
  end
end
