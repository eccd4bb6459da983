module Rutile
  # Turns the rows of one result of `pg` or `mysql2` into values. It is not for programs.
  class RowDecoder
    # The letters that `database/rows.rs` knows.
    LETTERS = { text: "s", bytes: "b", integer: "i", float: "f", boolean: "t" }.freeze

    # Each column is `[cast, finish]`: a key of `LETTERS`, and what Ruby must then do with a value and its row's number.
    def initialize(columns)
      @letters = columns.map { LETTERS[it[0]] }.join
      @finishes = columns.map { it[1] }
      @unfinished = @finishes.each_index.select { @finishes[it] }
    end

    def values(row, number = nil)
      values = Primitive.database_values(row, @letters)
      return values if @unfinished.empty?

      @unfinished.each { values[it] = @finishes[it].call(values[it], number) unless values[it].nil? }
      values
    end

    def all(rows) = Array.new(rows.size) { values(rows[it], it) }

    def value(row, index, number)
      value = Primitive.database_value(row, index, @letters.getbyte(index))
      finish = @finishes[index]
      finish && !value.nil? ? finish.call(value, number) : value
    end
  end
end

class << Primitive
  # What the block makes of a result's columns, which is kept for the next result with the same ones.
  def database_layout(cache, key) = cache[key] || (cache.clear if cache.size == 256).then { cache[key.freeze] = yield }

  # The Time at which the clocks of `zone` show `text`. The zone is :utc, :local or an offset. Nil for a distant year.
  def database_time(text, zone)
    ticks = Primitive.database_reading(text) or return
    offset = zone == :local ? Primitive.time_local_offset(ticks / 1_000_000_000, false) : zone == :utc ? 0 : zone
    time = Primitive.allocate(Time)
    time_place(time, ticks - (offset * 1_000_000_000), zone)
    time
  end
end
