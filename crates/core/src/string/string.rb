# String's iterators.
class String
  include Comparable

  private :initialize

  def each_byte(&block)
    return Primitive.enumerator(self, :each_byte) { bytesize } unless block_given?

    Primitive.string_each_byte(self, &block)
  end

  def each_char(&block)
    return Primitive.enumerator(self, :each_char) { size } unless block_given?

    Primitive.string_each_char(self, &block)
  end

  def each_codepoint(&block)
    return Primitive.enumerator(self, :each_codepoint) { size } unless block_given?

    Primitive.string_each_codepoint(self, &block)
  end

  def each_line(separator = Primitive.record_separator, chomp: false, &block)
    return Primitive.enumerator(self, :each_line, separator, chomp:) unless block_given?

    Primitive.string_each_line(self, Primitive.string_line_separator(self, separator), chomp, &block)
  end

  def grapheme_clusters(&block)
    clusters = Primitive.string_clusters(self)
    block_given? ? Primitive.string_yield_each(self, clusters, &block) : clusters
  end

  def each_grapheme_cluster(&block)
    unless block_given?
      return Primitive.enumerator(self, :each_grapheme_cluster) { Primitive.string_clusters(self).size }
    end

    Primitive.string_yield_each(self, Primitive.string_clusters(self), &block)
  end

  def upto(last, exclusive = false, &block)
    return Primitive.enumerator(self, :upto, last, exclusive) unless block_given?

    Primitive.string_upto(self, Primitive.to_str(last), exclusive, &block)
    self
  end

  def unicode_normalize(form = :nfc)
    name = encoding.name
    return Primitive.string_normalize(self, form) if name == "UTF-8" || name == "US-ASCII"
    unless name.match?(/\A(?:UTF-(?:16|32)[BL]E|GB18030)\z/)
      raise Encoding::CompatibilityError, "Unicode Normalization not appropriate for #{name}"
    end

    Primitive.string_normalize(encode("UTF-8"), form).encode(encoding)
  end

  def unicode_normalize!(form = :nfc) = replace(unicode_normalize(form))
  def unicode_normalized?(form = :nfc) = unicode_normalize(form) == self
end

class << Primitive
  def string_compare_reversed(string, other)
    return unless Primitive.responds_to?(other, :<=>)

    order = Primitive.guard_recursion(:<=>, other) { |recursive| other <=> string unless recursive }
    -Primitive.ordering(order, string, other) unless order.nil?
  end

  def string_yield_each(string, parts)
    index = -1
    yield Primitive.array_at(parts, index) while (index += 1) < Primitive.array_size(parts)
    string
  end

  def string_yield_fields(string, fields)
    size = string.bytesize
    string_yield_each(string, fields) do |field|
      yield field
      raise "string modified" unless string.bytesize == size
    end
  end

  def string_match_yielding(regexp, *arguments)
    match = regexp.match(*arguments)
    match && yield(match)
  end

  def string_each_byte(string)
    index = -1
    while (byte = string.getbyte(index += 1))
      yield byte
    end
    string
  end

  def string_each_char(string)
    copy = Primitive.string_copy(string)
    offset = 0
    while (character = Primitive.string_char_at(copy, offset))
      offset += character.bytesize
      yield character
    end
    string
  end

  def string_each_codepoint(string, &block)
    return string_each_byte(string, &block) if string.encoding == Encoding::US_ASCII

    string_each_char(string) { |character| yield character.ord }
  end

  def string_each_line(string, separator, chomp)
    copy = Primitive.string_copy(string)
    if separator
      cursor = [0]
      while (line = Primitive.string_line_at(copy, separator, chomp, cursor))
        yield line
      end
    else
      yield copy
    end
    string
  end

  def string_clusters(string)
    encoding = string.encoding
    return Primitive.string_graphemes(string) if encoding == Encoding::UTF_8
    return string.chars unless encoding.name.start_with?("UTF") && !encoding.dummy? && string.valid_encoding?

    Primitive.string_graphemes(string.encode(Encoding::UTF_8)).map { |cluster| cluster.encode(encoding) }
  end

  def string_upto(first, last, exclusive)
    encoding = (first + last).encoding
    ascii = first.ascii_only? && last.ascii_only?
    if ascii && first.bytesize == 1 && last.bytesize == 1
      Range.new(first.ord, last.ord, exclusive).each { |code| yield code.chr.force_encoding(encoding) }
    elsif ascii && first.match?(/\A\d+\z/) && last.match?(/\A\d+\z/)
      width = first.bytesize
      Range.new(first.to_i, last.to_i, exclusive).each { |number| yield number.to_s.rjust(width, "0") }
    elsif (first <=> last) <= 0
      current = Primitive.string_copy(first)
      after_last = last.succ
      until current == after_last || (exclusive && current == last)
        following = current.succ unless current == last
        yield current
        break if following.nil? || following.bytesize > last.bytesize || following.empty?

        current = following
        following = nil
        Primitive.interrupt_point
      end
    end
  end

  def string_scan(string, pattern)
    size = string.bytesize
    match = Primitive.match_first(pattern, string)
    last = nil
    while match
      Primitive.set_last_match(last = match)
      yield Primitive.match_scan_result(match)
      Primitive.interrupt_point
      raise "string modified" unless string.bytesize == size

      match = Primitive.match_next(match)
    end
    Primitive.set_last_match(last)
    string
  end

  # Takes each replacement from the table if there is one, and from the block otherwise.
  def string_substitute(string, pattern, table, all, in_place)
    size = string.bytesize
    match = Primitive.match_first(pattern, string)
    unless match
      Primitive.set_last_match(nil)
      return in_place ? nil : Primitive.string_copy(string)
    end

    result = string.byteslice(0, 0)
    last = nil
    while match
      Primitive.set_last_match(match)
      matched = Primitive.match_group(match, 0)
      replacement = Primitive.to_s(table ? table[matched] : yield(matched))
      # With a table, a short String is changed atomically.
      Primitive.interrupt_point if size > 4096
      raise "string modified" unless string.bytesize == size

      Primitive.match_append_gap(result, last, match)
      result << replacement
      last = match
      match = all && Primitive.match_next(match)
    end
    result << last.post_match
    Primitive.set_last_match(last)
    in_place ? string.replace(result) : result
  end
end
