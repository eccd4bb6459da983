module PG
  # Times count microseconds, and dates days, from the start of 2000. The largest and smallest counts are infinite.
  epoch = Time.utc(2000).to_i
  infinities = ->(bits) { { (1 << (bits - 1)) - 1 => "infinity", -(1 << (bits - 1)) => "-infinity" } }
  integer_layouts = { 2 => "s>", 4 => "l>", 8 => "q>" }.freeze
  sized = lambda do |layouts, bytes|
    bytes.unpack1(layouts[bytes.bytesize] || raise(TypeError, "wrong data for binary converter: #{bytes.bytesize} bytes"))
  end
  integer = lambda do |size, value|
    number = String === value ? Integer(value, 10) : value
    raise TypeError, "#{value.inspect} is no integer" unless Numeric === number && number == number.to_i
    raise RangeError, "#{value} does not fit in #{size} bytes" if number.to_i.bit_length >= size * 8

    [number.to_i].pack(integer_layouts[size])
  end

  infinite = lambda do |size, word|
    integer.call(size, infinities.call(size * 8).key(word.downcase) || raise(TypeError, "#{word.inspect} is no date or time"))
  end

  BinaryEncoder = Module.new
  Coder.__send__(:define_all, BinaryEncoder, SimpleEncoder, :encode, {
    String: proc { |value| value.to_s },
    Bytea: proc { |value| Primitive.to_str(value).b },
    Boolean: proc { |value| [[false, true].index(value) || raise(TypeError, "wrong data for binary boolean converter")].pack("C") },
    **integer_layouts.to_h { |size, _| [:"Int#{size}", proc { |value| integer.call(size, value) }] },
    Float4: proc { |value| [value].pack("g") },
    Float8: proc { |value| [value].pack("G") },
    Date: proc do |value|
      String === value ? infinite.call(4, value) : integer.call(4, (Time.utc(value.year, value.month, value.day).to_i - epoch) / 86_400)
    end,
    Timestamp: proc do |value|
      next infinite.call(8, value) if String === value

      integer.call(8, ((value.to_r - epoch + (flags.anybits?(Coder::TIMESTAMP_DB_LOCAL) ? value.utc_offset : 0)) * 1_000_000).floor)
    end
  })
  Coder.__send__(:define_all, BinaryEncoder, CompositeEncoder, :encode, { FromBase64: proc { |value, encoding| element_text(value, encoding).unpack1("m") } })
  Coder.__send__(:define_all, BinaryEncoder, CopyEncoder, :encode, {
    CopyRow: proc do |row, encoding|
      cells = cell_texts(row, encoding).map { it&.b }
      cells.each_with_object([cells.size].pack("s>")) { |cell, bytes| bytes << [cell&.size || -1].pack("l>") << cell.to_s }
    end
  })

  BinaryDecoder = Module.new
  Coder.__send__(:define_all, BinaryDecoder, SimpleDecoder, :decode, {
    String: proc { |bytes| bytes.dup.force_encoding(Encoding::UTF_8) },
    Bytea: proc { |bytes| bytes.b },
    Boolean: proc { |bytes| sized.call({ 1 => "C" }, bytes) != 0 },
    Integer: proc { |bytes| sized.call(integer_layouts, bytes) },
    Float: proc { |bytes| sized.call({ 4 => "g", 8 => "G" }, bytes) },
    Date: proc do |bytes|
      days = sized.call(integer_layouts.slice(4), bytes)
      infinities.call(32)[days] || Time.at(epoch + (days * 86_400)).utc.then { Primitive.pg_date(it.year, it.month, it.day) }
    end,
    Timestamp: proc do |bytes|
      count = sized.call(integer_layouts.slice(8), bytes)
      next infinities.call(64)[count] if infinities.call(64).key?(count)

      time = Time.at(epoch + Rational(count, 1_000_000)).utc
      time = Time.local(*time.to_a[1..5].reverse, time.sec + time.subsec) if flags.anybits?(Coder::TIMESTAMP_DB_LOCAL)
      flags.anybits?(Coder::TIMESTAMP_APP_LOCAL) ? time.localtime : time.utc
    end
  })
  Coder.__send__(:define_all, BinaryDecoder, CompositeDecoder, :decode, { ToBase64: proc { |bytes| element_value([bytes].pack("m0").b) } })

  # The first row of a COPY comes after the header, and the last one has no cells and gives nil.
  class BinaryDecoder::CopyRow < CopyDecoder
    include BinaryFormatting

    SIGNATURE = "PGCOPY\n\xFF\r\n\0".b.freeze

    def decode(bytes, _row = nil, _column = nil)
      bytes = bytes.b
      at = bytes.start_with?(SIGNATURE) ? 19 + bytes.unpack1("N", offset: 15) : 0
      take = lambda do |size|
        raise ArgumentError, "input data ends prematurely at position: #{at + 1}" if at + size > bytes.size

        bytes.byteslice(at...(at += size))
      end
      count = take.call(2).unpack1("s>")
      row = Array.new(count) { take.call(4).unpack1("l>").then { take.call(it) if it >= 0 } } if count >= 0
      at == bytes.size ? row && cell_values(row) : raise(ArgumentError, "trailing data after row data at position: #{at + 1}")
    end
  end

  local, to_local = Coder::TIMESTAMP_DB_LOCAL, Coder::TIMESTAMP_APP_LOCAL
  { BinaryEncoder => { Utc: 0, Local: local }, BinaryDecoder => { Utc: 0, UtcToLocal: to_local, Local: local | to_local } }.each do |owner, kinds|
    kinds.each do |name, flags|
      made = owner.const_set(:"Timestamp#{name}", Class.new(owner::Timestamp))
      made.define_method(:initialize) { |given = nil, **named| super(**Primitive.pg_settings(given, named), flags:) }
    end
  end
end
