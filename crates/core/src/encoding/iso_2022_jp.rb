# ISO-2022-JP is EUC-JP's letters in seven bits, between escape sequences, so it is converted by way of that.
class << Primitive
  def transcode_from_iso_2022_jp(source, to, options)
    is_wide = false
    bytes = keeping_last_match do
      source.b.gsub(/\e\([BJ]|\e\$[@B]|[!-~]+|[\e\x0e\x0f\x80-\xff]/n) do |part|
        if part.start_with?("\e") && part.size == 3
          is_wide = part[1] == "$"
          ""
        elsif part.match?(/\A[!-~]/)
          is_wide ? part.tr("!-~", "\xa1-\xfe".b) : part
        else
          "\xff".b # Invalid in EUC-JP too.
        end
      end
    end
    transcode(bytes, to, Encoding::EUC_JP, options).then { |text| transcode_valid(text, options) }
  end

  def transcode_to_iso_2022_jp(source, from, options)
    text = transcode_valid(transcode(source, Encoding::EUC_JP, from, options), options)
    runs = text.each_char.map { |letter| iso_2022_jp_letter(letter, options) }.chunk(&:ascii_only?)
    runs.map { |is_narrow, letters| is_narrow ? letters.join : "\e$B#{letters.join.b.tr("\xa1-\xfe".b, '!-~')}\e(B" }
        .join.force_encoding(Encoding::ISO_2022_JP)
  end

  # Nothing has checked text whose encoding did not change.
  def transcode_valid(text, options)
    return text if text.valid_encoding?

    options[:invalid] ? text.scrub(options[:replace]) : text.encode(Encoding::UTF_8)
  end

  # It lacks half-width kana and the supplementary kanji.
  def iso_2022_jp_letter(letter, options)
    return letter unless [0x8e, 0x8f].include?(letter.getbyte(0))
    return Primitive.to_str(options[:replace] || "?").encode(Encoding::EUC_JP) if options[:undef]

    raise transcode_error(letter, Encoding::EUC_JP, Encoding::ISO_2022_JP, [:undefined_conversion, 0, letter.bytesize, letter.encode(Encoding::UTF_8).ord])
  end
end
