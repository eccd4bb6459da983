module SQLite3
  # The rows of a running statement, as Arrays.
  class ResultSet
    include Enumerable

    def initialize(_database, statement)
      @statement = statement
    end

    def next = @statement.step
    def next_hash = @statement.step&.then { |row| Primitive.database_hash(columns, row) }
    def eof? = @statement.done?
    def columns = @statement.columns
    def types = @statement.types
    def close = @statement.close
    def closed? = @statement.closed?
    def reset(*values) = @statement.reset!.bind_params(*values)

    def each
      @statement.must_be_open!
      return to_enum unless block_given?

      while (row = self.next)
        yield row
        Primitive.interrupt_point
      end
    end

    def each_hash
      return to_enum(:each_hash) unless block_given?

      while (row = next_hash)
        yield row
        Primitive.interrupt_point
      end
    end
  end

  # The same as Hashes, by column name.
  class HashResultSet < ResultSet
    def next = next_hash
  end
end
