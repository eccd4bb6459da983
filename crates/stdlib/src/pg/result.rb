module PG
  class Result
    include Enumerable
    include Constants

    class << self
      undef_method :new, :allocate

      def res_status(status) = PG.constant_name(/PGRES_(?!POLLING)/, status)&.to_s&.encode("UTF-8") || +"invalid ExecStatusType code"

      def check_field_name_type(type)
        %i[string symbol static_symbol].include?(type) ? type : raise(ArgumentError, "invalid argument #{type.inspect}")
      end
    end

    attr_reader :type_map, :field_name_type

    # `report` is what `Messages.describe` takes.
    def initialize(connection, status, layout, rows, tag, report, parameter_types)
      @connection = connection
      @type_map = connection.type_map_for_results
      @field_name_type = connection.field_name_type
      @status = status
      @layout = layout
      @columns = layout.columns
      @rows = rows
      @tag = tag
      @report = report
      @parameter_types = parameter_types
    end

    def result_status = rows && @status
    def res_status(status = result_status) = Result.res_status(status)
    def error_field(code) = @report&.dig(0, code)&.then { message_text(it.dup) }
    def error_message = @report ? message_text(Messages.describe(*@report)) : +""
    def verbose_error_message(verbosity, context) = @report ? message_text(Messages.describe(*@report.first(2), verbosity, context)) : +""
    alias result_verbose_error_message verbose_error_message
    alias result_error_field error_field
    alias result_error_message error_message

    def check
      raise UnableToSend.new("pipeline aborted", connection: @connection, result: self) if @status == PGRES_PIPELINE_ABORTED
      return self unless result_status == PGRES_FATAL_ERROR

      state = error_field(PG_DIAG_SQLSTATE).to_s
      error_class = ERROR_CLASSES[state] || ERROR_CLASSES[state[0, 2]] || ServerError
      raise error_class.new(error_message, connection: @connection, result: self)
    end
    alias check_result check

    def clear = @rows = @decoder = nil
    def autoclear? = @status == PGRES_NONFATAL_ERROR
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

    def getvalue(row, index) = decoder.value(row_at(row, ArgumentError), position(index), Primitive.to_int(row))
    def getisnull(row, index) = cell(row, index).nil?
    def getlength(row, index) = cell(row, index)&.bytesize || 0
    def tuple_values(row) = decoder.values(row_at(row, IndexError), Primitive.to_int(row))
    def tuple(row) = row_at(row, IndexError) && Tuple.new(self, row)
    def [](row) = Primitive.database_hash(names, tuple_values(row))
    def values = decoder.all(rows)

    def column_values(index)
      index = Primitive.to_int(index)
      raise IndexError, "no column #{index} in result" unless index.between?(0, nfields - 1)

      decoder.then { |decoder| Array.new(ntuples) { decoder.value(rows[it], index, it) } }
    end

    def field_values(name)
      name = Symbol === name ? name.name : Primitive.database_text(name)
      column_values(@columns.index { it[0] == name } || raise(IndexError, "no such field '#{name}' in result"))
    end

    def each
      return enum_for(:each) { ntuples } unless block_given?

      keys = names
      each_row { yield Primitive.database_hash(keys, it) }
    end

    def each_row
      return enum_for(:each_row) { ntuples } unless block_given?

      ntuples.times { yield decoder.values(rows[it], it) }
      self
    end

    def stream_each(&) = stream(:stream_each, :each, &)
    def stream_each_row(&) = stream(:stream_each_row, :each_row, &)
    def stream_each_tuple(&) = stream(:stream_each_tuple, :each_tuple, &)

    def type_map=(map)
      @type_map = TypeMap.check(TypeMap.check(map).fit_to_result(self))
      @is_fitted = true
      @decoder = nil
    end

    def field_name_type=(type)
      Primitive.check_frozen(self)
      raise ArgumentError, "field names are already materialized" if @names

      @field_name_type = Result.check_field_name_type(type)
    end

    # It lets go of what could not be shared between heaps.
    def freeze
      @connection, @decoder, @layout = nil, nil, Layout.new(@columns, @layout.encoding) unless frozen?
      super
    end

    def map_types!(map) = tap { self.type_map = map }
    def field_names_as(type) = tap { self.field_name_type = type }

    def inspect
      "#<#{self.class} #{cleared? ? "cleared" : "status=#{res_status} ntuples=#{ntuples} nfields=#{nfields} cmd_tuples=#{cmd_tuples}"}>"
    end

    private

    def rows = @rows || raise(Error, "result has been cleared")
    def names = @names || (@field_name_type == :string ? @layout.strings : @layout.symbols).tap { @names = it unless frozen? }
    def column(index) = @columns[position(index)]
    def cell(row, index) = Primitive.database_value(row_at(row, ArgumentError), position(index), column(index)[6] == 1 ? "b".ord : 0)
    def message_text(text) = @layout.encoding == Encoding::BINARY ? text.b : text.encode(@layout.encoding, invalid: :replace, undef: :replace)
    def each_tuple = ntuples.times { yield dup.tuple(it) }
    def decoder = @decoder || build_decoder.tap { @decoder = it unless frozen? }

    def position(index)
      index = Primitive.to_int(index)
      index >= 0 && index < nfields ? index : raise(ArgumentError, "invalid column number #{index}")
    end

    def row_at(row, error_class)
      row = Primitive.to_int(row)
      return rows[row] if row >= 0 && row < ntuples

      raise error_class, error_class == IndexError ? "Index #{row} is out of range" : "invalid tuple number #{row}"
    end

    def build_decoder = @layout.decoder(self, @type_map) { @is_fitted ? @type_map : TypeMap.check(@type_map.fit_to_result(self)) }
    def value_by(map, row, index) = @layout.decoder_of_column(position(index), map.decoder_for(self, index)).value(row_at(row, ArgumentError), index, row)

    # As in the gem, this result becomes each of the next ones in turn.
    def stream(name, iterator, &block)
      Primitive.check_frozen(self)
      return enum_for(name) unless block

      while check.result_status == PGRES_SINGLE_TUPLE
        begin
          __send__(iterator, &block)
        ensure
          clear if iterator == :each_tuple
        end
        become(@connection.get_result || raise(NoResultError, "no result received"))
      end
      return self if @status == PGRES_COMMAND_OK || (@status == PGRES_TUPLES_OK && ntuples == 0)

      raise InvalidResultStatus, "the result is not in single row mode"
    end

    def become(other)
      if other.result_status == PGRES_SINGLE_TUPLE && other.nfields != @columns.size
        clear
        raise InvalidChangeOfResultFields, "number of fields changed from #{@columns.size} to #{other.nfields} in single row mode"
      end

      @status, @rows, @tag, @report = %i[status rows tag report].map { Primitive.ivar(other, it) }
    end
  end
end
