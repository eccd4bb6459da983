# The inverse of String#dump.
class String
  def undump
    raise Encoding::CompatibilityError, "ASCII incompatible encoding: #{encoding}" unless encoding.ascii_compatible?
    raise "non-ASCII character detected" unless ascii_only?
    raise "string contains null byte" if include?("\0")

    previous_match = Primitive.last_match
    begin
      Primitive.string_undump(self)
    ensure
      Primitive.set_last_match(previous_match)
    end
  end
end

class << Primitive
  def string_undump(dump)
    malformed = 'invalid dumped string; not wrapped with \'"\' nor \'"...".force_encoding("...")\' form'
    raise malformed unless dump.size >= 2 && dump.start_with?('"')

    _, body, suffix = */\A"((?:[^"\\]|\\.)*+)"(.*)\z/m.match(dump)
    raise "unterminated dumped string" unless body

    bytes, unicode = string_unescape(body.b)
    return bytes.force_encoding(unicode ? Encoding::UTF_8 : dump.encoding) if suffix.empty?

    name = suffix[/\A(?:\.dup)?\.force_encoding\("([^"]*)"\)\z/, 1] or raise malformed
    raise "dumped string contained Unicode escape but used force_encoding" if unicode

    bytes.force_encoding(Primitive.encoding_lookup(name) || raise("dumped string has unknown encoding name"))
  end

  # The bytes that the escapes stand for, and whether any was a Unicode escape.
  def string_unescape(body)
    unicode = binary = false
    bytes = body.gsub(/\\(?:u\{[^}]*\}?|u\h{0,4}|x\h{0,2}|.)/m) do |escape|
      case escape[1]
      when "u"
        raise "invalid Unicode escape" unless escape.match?(/\A..(?:\h{4}|\{\s*(?:\h{1,6}\b\s*)*\})\z/)

        unicode = true
        codes = escape[2..].delete("{}").split.map(&:hex)
        raise "invalid Unicode codepoint (too large)" if codes.any? { |code| code > 0x10ffff }
        raise "invalid Unicode codepoint" if codes.any? { |code| code.between?(0xd800, 0xdfff) }

        codes.pack("U*").b
      when "x"
        raise "invalid hex escape" unless escape.size == 4

        binary ||= escape[2, 2].hex > 0x7f
        escape[2, 2].hex.chr
      when "\\", '"', "#" then escape[1]
      when "a", "b", "t", "n", "v", "f", "r", "e" then escape[1].tr("abtnvfre", "\a\b\t\n\v\f\r\e")
      else escape
      end
    end
    raise "hex escape and Unicode escape are mixed" if unicode && binary

    [bytes, unicode]
  end
end
