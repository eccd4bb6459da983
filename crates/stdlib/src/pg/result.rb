module PG
  class Result
    include Enumerable
    include Constants

    class << self
      private :new

      def res_status(status)
        Constants.constants.find { it.start_with?("PGRES_") && Constants.const_get(it) == status }&.to_s ||
          "invalid ExecStatusType code"
      end

      def check_field_name_type(type)
        %i[string symbol static_symbol].include?(type) ? type : raise(ArgumentError, "invalid argument #{type.inspect}")
      end

      # An error's or a notice's fields, in libpq's layout.
      def describe_error(fields)
        labels = { PG_DIAG_MESSAGE_DETAIL => "DETAIL", PG_DIAG_MESSAGE_HINT => "HINT", PG_DIAG_INTERNAL_QUERY => "QUERY" }
        labels[PG_DIAG_CONTEXT] = "CONTEXT" if %w[ERROR FATAL].include?(fields[PG_DIAG_SEVERITY_NONLOCALIZED])
        position = " at character #{fields[PG_DIAG_STATEMENT_POSITION]}" if fields[PG_DIAG_STATEMENT_POSITION]
        lines = labels.filter_map { |code, label| "#{label}:  #{fields[code]}\n" if fields[code] }
        "#{fields[PG_DIAG_SEVERITY]}:  #{fields[PG_DIAG_MESSAGE_PRIMARY]}#{position}\n#{lines.join}"
      end
    end

    attr_reader :type_map, :field_name_type

    # A column is `[name, table, number_in_table, type, size, modifier, format]`.
    def initialize(connection, status, columns: [], rows: [], tag: "", error: nil, parameter_types: [])
      @connection = connection
      @type_map = connection.type_map_for_results
      @field_name_type = connection.field_name_type
      @status = status
      @columns = columns
      @rows = rows
      @tag = tag
      @error = error
      @parameter_types = parameter_types
    end

    def result_status = rows && @status
    def res_status(status = result_status) = Result.res_status(status)
    def error_field(code) = @error&.[](code)&.dup
    def error_message = @error ? Result.describe_error(@error) : +""
    alias result_error_field error_field
    alias result_error_message error_message

    def check
      return self unless result_status == PGRES_FATAL_ERROR

      state = error_field(PG_DIAG_SQLSTATE).to_s
      error_class = ERROR_CLASSES[state] || ERROR_CLASSES[state[0, 2]] || ServerError
      raise error_class.new(error_message, connection: @connection, result: self)
    end
    alias check_result check

    def clear = @rows = nil
    def cleared? = @rows.nil?
    def cmd_status = @tag.dup
    def cmd_tuples = @tag[/ (\d+)\z/, 1].to_i
    def ntuples = rows.size
    def nfields = rows && @columns.size
    def oid_value = @tag[/\AINSERT ([1-9]\d*)/, 1]&.to_i
    def binary_tuples = @columns.any? && @columns.all? { it[6] == 1 } ? 1 : 0
    def nparams = @parameter_types.size
    def paramtype(index) = @parameter_types[index] || 0
    alias cmdtuples cmd_tuples
    alias num_tuples ntuples
    alias num_fields nfields

    def fields = names.dup
    def fname(index) = column(index) && names[index]
    def ftable(index) = column(index)[1]
    def ftablecol(index) = column(index)[2]
    def ftype(index) = column(index)[3]
    def fsize(index) = column(index)[4]
    def fmod(index) = column(index)[5]
    def fformat(index) = column(index)[6]

    # The name is read as SQL reads it: folded to lower case unless it is quoted.
    def fnumber(name)
      plain = name.start_with?('"') ? name[1...-1].gsub('""', '"') : name.downcase(:ascii)
      @columns.index { it[0] == plain } or raise ArgumentError, "Unknown field: #{name}"
    end

    def getvalue(row, index) = decode(cell(row, index), row, index)
    def getisnull(row, index) = cell(row, index).nil?
    def getlength(row, index) = cell(row, index)&.bytesize || 0
    def tuple_values(row) = decode_row(row_at(row, IndexError), row)
    def tuple(row) = row_at(row, IndexError) && Tuple.new(self, row)
    def [](row) = names.zip(tuple_values(row)).to_h
    def values = Array.new(ntuples) { decode_row(@rows[it], it) }

    def column_values(index)
      raise IndexError, "no column #{index} in result" unless index.between?(0, nfields - 1)

      Array.new(ntuples) { decode(@rows[it][index], it, index) }
    end

    def field_values(name)
      column_values(@columns.index { it[0] == name.to_s } || raise(IndexError, "no such field '#{name}' in result"))
    end

    def each
      return enum_for(:each) { ntuples } unless block_given?

      rows.each_with_index { |cells, row| yield names.zip(decode_row(cells, row)).to_h }
      self
    end

    def each_row
      return enum_for(:each_row) { ntuples } unless block_given?

      rows.each_with_index { |cells, row| yield decode_row(cells, row) }
      self
    end

    def stream_each(&) = block_given? ? stream(:each, &) : enum_for(:stream_each)
    def stream_each_row(&) = block_given? ? stream(:each_row, &) : enum_for(:stream_each_row)
    def stream_each_tuple(&) = block_given? ? stream(:each_tuple, &) : enum_for(:stream_each_tuple)

    def type_map=(map)
      @type_map = TypeMap.check(TypeMap.check(map).fit_to_result(self))
      @decoders = nil
    end

    def field_name_type=(type)
      @field_name_type = Result.check_field_name_type(type)
      @names = nil
    end

    def freeze = (names && decoders unless cleared?).then { super() }
    def map_types!(map) = tap { self.type_map = map }
    def field_names_as(type) = tap { self.field_name_type = type }

    def inspect
      "#<#{self.class} #{cleared? ? "cleared" : "status=#{res_status} ntuples=#{ntuples} nfields=#{nfields} cmd_tuples=#{cmd_tuples}"}>"
    end

    private

    def rows = @rows || raise(Error, "result has been cleared")
    def names = @names ||= @columns.map { @field_name_type == :string ? -it[0] : it[0].to_sym }
    def column(index) = index.between?(0, nfields - 1) ? @columns[index] : raise(ArgumentError, "invalid field number #{index}")
    def cell(row, index) = column(index) && row_at(row, ArgumentError)[index]
    def decode_row(cells, row) = Array.new(cells.size) { decode(cells[it], row, it) }
    def decoders = @decoders ||= TypeMap.check(@type_map.fit_to_result(self)).then { |map| Array.new(nfields) { map.decoder_for(self, it) } }
    def each_tuple = ntuples.times { yield tuple(it) }

    def value_by(map, row, index)
      text = cell(row, index) or return
      decoder = map.decoder_for(self, index)
      decoder ? decoder.decode(text, row, index) : text.dup
    end

    def row_at(row, error_class)
      return rows[row] if row.between?(0, ntuples - 1)

      raise error_class, error_class == IndexError ? "Index #{row} is out of range" : "invalid tuple number #{row}"
    end

    def decode(text, row, index)
      return unless text

      decoder = decoders[index]
      decoder ? decoder.decode(text, row, index) : text.dup
    end

    def stream(iterator, &block)
      result = self
      while result.check.result_status == PGRES_SINGLE_TUPLE
        raise InvalidChangeOfResultFields, "number of fields changed from #{nfields} to #{result.nfields}" if result.nfields != nfields

        result.map_types!(@type_map).field_names_as(@field_name_type).__send__(iterator, &block)
        result = @connection.get_result or raise NoResultError, "no result received"
      end
      return self if result.result_status == PGRES_COMMAND_OK || (result.result_status == PGRES_TUPLES_OK && result.ntuples == 0)

      raise InvalidResultStatus, "the result is not in single row mode"
    end
  end
end
