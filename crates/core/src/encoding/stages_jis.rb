# The three ways to write the letters of JIS X 0208: in seven bits between escape sequences (ISO-2022-JP, CP5022x), after
# a byte that names their set (stateless-ISO-2022-JP), or with the high bits on (EUC-JP, CP51932).
class << Primitive
  class JisRewriting < Stage
    # The sets, numbered as the stateless encoding does.
    ASCII = 0
    KANA = 0x89
    JIS_1978 = 0x90
    JIS_1983 = 0x92

    def initialize(from, to)
      super
      @reading = @writing = ASCII
    end

    def advance(out, is_final)
      while (first = @input.getbyte(@offset))
        problem = @from.dummy? ? read_escaped(first, out) : read_plain(first, out, is_final)
        return (problem if is_final || problem[0] != :incomplete_input) if problem
      end
      switch_to(ASCII, out) if is_final
      nil
    end

    def write(text)
      earlier = JisRewriting.new(@from, @to)
      earlier.input.append_as_bytes(text.encode(@from))
      Primitive.set_ivar(earlier, :writing, @writing)
      problem = earlier.advance(out = "".b, false)
      raise Primitive.transcode_error(earlier.input, @from, @to, problem) if problem

      @writing = Primitive.ivar(earlier, :writing)
      out
    end

    private

    def escapes = { "\e(B" => ASCII, "\e(J" => ASCII, "\e(I" => KANA, "\e$@" => JIS_1978, "\e$B" => JIS_1983 }
    def stateless?(encoding) = encoding == Encoding::STATELESS_ISO_2022_JP
    def reads_kana? = @from != Encoding::ISO_2022_JP

    def read_escaped(first, out)
      return read_escape if first == 0x1b

      if reads_kana? && (first == 0x0e || first == 0x0f)
        @reading = first == 0x0e ? KANA : ASCII
        @offset += 1
        nil
      elsif reads_kana? && (first.between?(0xa1, 0xdf) || (@reading == KANA && first.between?(0x21, 0x5f)))
        emit(KANA, [first], 1, out)
      elsif @reading == ASCII
        first < 0x80 && first != 0x0e && first != 0x0f ? emit(ASCII, [first], 1, out) : invalid(1, 0)
      else
        @reading == KANA ? invalid(1, 0) : read_letter(@reading, 0, 2, 0x21..0x7e, out)
      end
    end

    def read_escape
      escape = @input.byteslice(@offset, 3)
      set = escapes[escape]
      if set && (set != KANA || reads_kana?)
        @reading = set
        @offset += 3
        return
      end
      known = escape.start_with?("\e(", "\e$") ? 2 : 1
      known == escape.size ? [:incomplete_input, @offset, known, 0] : invalid(known, 1)
    end

    def read_plain(first, out, is_final)
      return emit(ASCII, [first], 1, out) if first < 0x80
      return first == JIS_1978 || first == JIS_1983 ? read_letter(first, 1, 2, 0xa1..0xfe, out) : invalid(1, 0) if stateless?(@from)

      case first
      when 0x8e
        widens = @to == Encoding::CP50220 && @input.getbyte(@offset + 1)&.between?(0xa1, 0xdf)
        widens ? widen_kana(out, is_final) : read_letter(KANA, 1, 1, 0xa1..0xfe, out)
      when 0x8f then read_letter(nil, 1, 2, 0xa1..0xfe, out)
      else read_letter(JIS_1983, 0, 2, 0xa1..0xfe, out)
      end
    end

    # CP50220 has only full-width kana, in which a voicing mark is part of the letter before it.
    def widen_kana(out, is_final)
      following = @input.byteslice(@offset + 2, 2)
      return [:incomplete_input, @offset, 2 + following.size, 0] if !is_final && (following.empty? || following == "\x8e".b)

      voiced = full_width(4) if following == "\x8e\xde".b || following == "\x8e\xdf".b
      voiced&.bytesize == 2 ? emit(JIS_1983, voiced.bytes, 4, out) : emit(JIS_1983, full_width(2).bytes, 2, out)
    end

    def full_width(length)
      letters = @input.byteslice(@offset, length).encode(Encoding::UTF_8, @from).unicode_normalize(:nfkc)
      letters.tr("\u3099\u309a", "\u309b\u309c").encode(@from, undef: :replace)
    end

    # `count` bytes in the `allowed` range follow the `prefix`.
    def read_letter(set, prefix, count, allowed, out)
      bytes = @input.byteslice(@offset + prefix, count).bytes
      good = prefix + bytes.take_while { |byte| allowed.cover?(byte) }.size
      return good == 0 ? invalid(1, 0) : invalid(good, 1) if good < prefix + bytes.size
      return [:incomplete_input, @offset, good, 0] if bytes.size < count

      emit(set, bytes, good, out)
    end

    def invalid(length, read_again) = [:invalid_byte_sequence, @offset, length, read_again]

    def emit(set, bytes, length, out)
      return undefined(length) if set.nil? || (set == KANA && (@to == Encoding::ISO_2022_JP || stateless?(@to) || @to == Encoding::EUC_JP))

      if @to.dummy?
        switch_to(set, out)
        bytes.each { |byte| out << (byte & 0x7f) }
      elsif set == ASCII
        out << bytes[0]
      else
        out << (stateless?(@to) ? set : 0x8e) if set == KANA || stateless?(@to)
        bytes.each { |byte| out << (byte | 0x80) }
      end
      @offset += length
      nil
    end

    def undefined(length)
      letter = @input.byteslice(@offset, length).encode(Encoding::UTF_8, @from, undef: :replace, replace: "")
      [:undefined_conversion, @offset, length, letter.codepoints.first]
    end

    def switch_to(set, out)
      out << escapes.key(@writing = set) unless @writing == set
    end
  end

  # The encodings from one of this family to the nearest that has a table.
  def jis_chain(encoding)
    case encoding
    when Encoding::ISO_2022_JP then [encoding, Encoding::STATELESS_ISO_2022_JP, Encoding::EUC_JP]
    when Encoding::STATELESS_ISO_2022_JP then [encoding, Encoding::EUC_JP]
    when Encoding::CP50220, Encoding::CP50221 then [encoding, Encoding::CP51932]
    else [encoding]
    end
  end
end
