require "strscan"

class Date
  # Reads text as a format directs.
  class FormatReader
    COMPOSITES = { "c" => "%a %b %e %H:%M:%S %Y", "D" => "%m/%d/%y", "x" => "%m/%d/%y", "F" => "%Y-%m-%d", "R" => "%H:%M",
                   "T" => "%H:%M:%S", "X" => "%H:%M:%S", "r" => "%I:%M:%S %p", "v" => "%e-%b-%Y", "n" => " ", "t" => " ",
                   "+" => "%a %b %e %H:%M:%S %Z %Y" }.freeze
    PADDED = / \d|\d\d?/
    NUMBERS = {
      "d" => [:mday, PADDED, 1..31], "e" => [:mday, PADDED, 1..31], "H" => [:hour, PADDED, 0..24],
      "k" => [:hour, PADDED, 0..24], "I" => [:hour, PADDED, 1..12], "l" => [:hour, PADDED, 1..12],
      "U" => [:wnum0, PADDED, 0..53], "W" => [:wnum1, PADDED, 0..53], "j" => [:yday, /\d{1,3}/, 1..366],
      "M" => [:min, /\d\d?/, 0..59], "m" => [:mon, /\d\d?/, 1..12], "S" => [:sec, /\d\d?/, 0..60],
      "u" => [:cwday, /\d/, 1..7], "w" => [:wday, /\d/, 0..6], "V" => [:cweek, /\d\d?/, 1..53],
      "y" => [:year, /\d\d?/, 0..99], "g" => [:cwyear, /\d\d?/, 0..99], "s" => [:seconds, /-?\d+/, nil..nil]
    }.freeze
    DIRECTIVE = /%(?:E[cCxXyY]|O[deHImMSuUVwWy]|:{1,3}z|.)|./m
    NUMERIC = /\A(?:\d|%[EO]?[CDdeFGgHIjkLlMmNQRrSsTUuVvWwXxYy])/
    DAY = /#{(DAYNAMES + ABBR_DAYNAMES).join('|')}/i
    MONTH = /#{(MONTHNAMES + ABBR_MONTHNAMES).compact.join('|')}/i

    def initialize(text)
      @scanner = StringScanner.new(text)
      @fields = {}
    end

    def fields(format)
      return unless follow(format)

      @fields[:leftover] = @scanner.rest unless @scanner.eos?
      (%i[year cwyear] & @fields.keys).each { |name| @fields[name] += @century * 100 } if @century
      @fields[:hour] = (@fields[:hour] % 12) + @half_day if @half_day && @fields[:hour]
      @fields
    end

    private

    def follow(format)
      parts = format.scan(DIRECTIVE)
      parts.each_with_index.all? do |part, index|
        next directive(part, NUMERIC.match?(parts[index + 1])) if part.size > 1

        @scanner.skip(part.match?(/\s/) ? /\s*/ : part)
      end
    end

    def read(name, pattern) = (text = @scanner.scan(pattern)) && (@fields[name] = yield(text))

    # A number of no fixed width stops at its usual one if another number follows.
    def directive(part, crowded)
      letter = part[-1]
      return follow(COMPOSITES[letter]) if COMPOSITES.key?(letter)
      return number(letter) if NUMBERS.key?(letter)

      case letter
      when "A", "a" then read(:wday, DAY) { |name| Primitive.date_weekday_number(name) }
      when "B", "b", "h" then read(:mon, MONTH) { |name| Primitive.date_month_number(name) }
      when "C" then @century = @scanner.scan(crowded ? /[-+]?\d\d?/ : /[-+]?\d+/)&.to_i
      when "Y", "G"
        @century = nil
        read(letter == "Y" ? :year : :cwyear, crowded ? /[-+]?\d{1,4}/ : /[-+]?\d+/, &:to_i)
      when "L", "N"
        read(:sec_fraction, crowded ? /\d{1,#{letter == 'L' ? 3 : 9}}/ : /\d+/) { |digits| Primitive.date_fraction(digits) }
      when "P", "p" then (half = @scanner.scan(/[ap](?:m|\.m\.)/i)) && @half_day = half.match?(/p/i) ? 12 : 0
      when "Q" then read(:seconds, /-?\d+/) { |digits| Rational(digits.to_i, 1000) }
      when "Z", "z" then read(:zone, Guesser::ZONE, &:itself)&.tap { |zone| @fields[:offset] = Primitive.date_zone_offset(zone) }
      else @scanner.skip(letter == "%" ? "%" : part)
      end
    end

    def number(letter)
      name, pattern, range = NUMBERS[letter]
      value = read(name, pattern, &:to_i)
      return false unless value && range.cover?(value)

      @century ||= value >= 69 ? 19 : 20 if letter == "y" || letter == "g"
      true
    end
  end
  private_constant :FormatReader

  def self._strptime(text, format = (self <= DateTime ? "%FT%T%z" : "%F"))
    text, format = [text, format].map { |string| Primitive.date_checked_text(string, nil) }
    Primitive.keeping_last_match { FormatReader.new(text).fields(format) }
  end

  def self.strptime(text = (omitted = true), format = (self <= DateTime ? "%FT%T%z" : "%F"), start = ITALY)
    omitted ? new : Primitive.date_from_fields(self, _strptime(text, format), start)
  end
end
