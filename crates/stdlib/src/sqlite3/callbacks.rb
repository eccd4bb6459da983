module SQLite3
  # A connection's functions and hooks, by the numbers that SQLite's side knows them by.
  class Callbacks
    def initialize
      @numbers = {}
      @bodies = []
    end

    # Yields the callback's number, for the block to tell SQLite. It then replaces the one of that key.
    def register(key, body)
      return yield(nil) unless body

      number = @numbers[key] ||= @numbers.size
      yield number
      @bodies[number] = body
    end

    def call(number, arguments) = @bodies[number].call(*Primitive.sqlite_transcode(arguments))
  end
  private_constant :Callbacks
end

class << Primitive
  # Sees a paused call through to its end.
  def sqlite_drive(operation, callbacks)
    request = sqlite_advance(operation)
    while request
      Primitive.interrupt_point
      request = sqlite_answer(operation, callbacks.call(*request))
    end
  end

  # A value in the form that the primitives take. The block refuses what has none.
  def sqlite_storable(value)
    case value
    when nil, Float then value
    when Integer then value.bit_length < 64 ? value : value.to_f
    when String
      SQLite3::Blob === value || value.encoding == Encoding::BINARY ? value.b : String.new(value).encode(Encoding::UTF_8)
    else yield
    end
  end

  def sqlite_transcode(row) = row && Encoding.default_internal ? row.map { String === it ? database_export(it).freeze : it }.freeze : row
end
