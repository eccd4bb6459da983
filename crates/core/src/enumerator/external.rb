# External iteration. `each` runs in a Fiber (`@cursor`), which hands over one item at a time.
#
# One true value crosses as itself. Any other values, and the end, cross as nil, with the values in
# `@values` or the result in `@stop`. An item that was peeked at waits in `@ahead`.
class Enumerator
  def next
    if (ahead = @ahead)
      @ahead = nil
      return Primitive.pack_values(ahead)
    end
    return Primitive.pack_values(Primitive.enumerator_advance(self)) unless @cursor

    @cursor.resume || Primitive.pack_values(Primitive.enumerator_unusual(self))
  end

  def next_values = Primitive.enumerator_advance(self)

  def peek
    values = @ahead = Primitive.enumerator_advance(self)
    Primitive.array_size(values) > 1 ? Primitive.array_copy(values) : Primitive.array_at(values, 0)
  end

  def peek_values = Primitive.array_copy(@ahead = Primitive.enumerator_advance(self))

  def feed(value)
    raise TypeError, "feed value already set" if @fed

    @fed = [value]
    nil
  end

  def rewind
    Primitive.check_frozen(self)
    @receiver.__send__(:rewind) if Primitive.responds_to?(@receiver, :rewind)
    @cursor = @ahead = @stop = @fed = nil
    self
  end
end

class << Primitive
  # The next item's values.
  def enumerator_advance(enumerator)
    Primitive.check_frozen(enumerator)
    if (ahead = Primitive.ivar(enumerator, :ahead))
      Primitive.set_ivar(enumerator, :ahead, nil)
      return ahead
    end
    return enumerator_unusual(enumerator) if Primitive.ivar(enumerator, :stop)

    item = (Primitive.ivar(enumerator, :cursor) || enumerator_start(enumerator)).resume
    item ? [item] : enumerator_unusual(enumerator)
  end

  def enumerator_unusual(enumerator)
    stop = Primitive.ivar(enumerator, :stop) or return Primitive.ivar(enumerator, :values)

    error = StopIteration.new("iteration reached an end")
    Primitive.set_ivar(error, :result, stop[0])
    raise error, cause: stop[1] if stop[1]

    raise stop[1] = error
  end

  def enumerator_start(enumerator)
    cursor = enumerator.instance_exec do
      @ahead = nil
      @fed ||= nil
      Fiber.new do
        result = each do |*values|
          Fiber.yield((Primitive.array_size(values) == 1 && Primitive.array_at(values, 0)) || (@values = values; nil))
          next unless (fed = @fed)

          @fed = nil
          fed[0]
        end
        @stop = [result]
        nil
      ensure
        @cursor = nil
      end
    end
    Primitive.set_ivar(enumerator, :cursor, cursor)
    cursor
  end
end
