module PG
  # The columns of a result, and how they are read. Results with the same columns share one.
  class Layout
    # The types whose text Rust reads as these decoders would.
    NATIVE_CASTS = { TextDecoder::Integer => [:integer, 20, 21, 23, 26], TextDecoder::Float => [:float, 700, 701],
                     TextDecoder::Boolean => [:boolean, 16] }.freeze

    # What Ruby does with the cells of one column. Bytes have no encoding.
    Finish = Struct.new(:coder, :index, :encoding) do
      def call(cell, row)
        cell = Primitive.pg_export(cell, encoding) if encoding
        coder ? coder.decode(cell, row, index) : cell
      end
    end

    attr_reader :columns, :encoding

    # A column is `[name, table, number_in_table, type, size, modifier, format]`.
    def initialize(columns, encoding)
      @columns = columns
      @encoding = encoding
    end

    def strings = @strings ||= @columns.map { -Primitive.pg_export(it[0], @encoding) }
    def symbols = @symbols ||= strings.map(&:to_sym)

    # The block gives the map as it is fitted to the result. It is spared while `map` stays as it was.
    def decoder(result, map)
      edition = map.edition
      return @decoder if edition && map.equal?(@map) && edition == @edition

      fitted = yield
      decoder = Rutile::RowDecoder.new(Array.new(@columns.size) { reading(it, fitted.decoder_for(result, it)) })
      @map, @edition, @decoder = map, edition, decoder if edition && result.ntuples > 0
      decoder
    end

    def decoder_of_column(index, coder) = Rutile::RowDecoder.new(Array.new(index) { [:text] } << reading(index, coder))

    private

    # `[cast, finish]`, as a RowDecoder takes it.
    def reading(index, coder)
      _, _, _, type, _, _, format = @columns[index]
      return [:bytes, coder && Finish.new(coder, index)] if format == 1 && !coder.instance_of?(BinaryDecoder::String)

      native = NATIVE_CASTS[coder.class]
      return native.first(1) if native&.include?(type)

      coder = nil if [TextDecoder::String, BinaryDecoder::String].include?(coder.class)
      [:text, (Finish.new(coder, index, @encoding) if coder || @encoding != Encoding::UTF_8)]
    end
  end
  private_constant :Layout
end
