class Date
  # Guesses at free-form text. Each step removes what it recognises: the weekday, the time, then one form of date.
  class Guesser
    MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)".freeze
    ERA = '(?:(?:c\.e\.|b\.c\.e\.|a\.d\.|b\.c\.|ce|bce|ad|bc)(?![a-z]))'.freeze
    ORDINAL = "(?:st|nd|rd|th)".freeze
    ZONE = /(?:gmt|utc?)?[-+]\d+(?:[,.:]\d+(?::\d+)?)?|[[:alpha:].\s]+(?:standard|daylight)\stime\b|[[:alpha:]]+(?:\sdst)?\b/i
    MERIDIAN = /[ap](?:m\b|\.m\.)/i
    COLON_CLOCK = /\s*:\s*(?<min>\d+)(?:\s*:\s*(?<sec>\d+)(?:[.,](?<fraction>\d*))?)?/i
    LETTER_CLOCK = /\s*h(?:\s*(?<min>\d+)m(?:\s*(?<sec>\d+)(?:[.,](?<fraction>\d+))?s)?)?\b/i
    CLOCK = /(?<!\d)(?<hour>\d+)(?:#{COLON_CLOCK}|#{LETTER_CLOCK}|(?=\s*#{MERIDIAN}))
             (?:\s*(?<half>#{MERIDIAN}))?(?:\s*(?<zone>#{ZONE}))?/xi
    NUMBER = "'?(?<!\\d)\\d+".freeze
    SIGNED = "'?-?(?<!\\d)\\d+".freeze

    # In order of preference, each with the method that takes its groups.
    FORMS = [
      [/(#{NUMBER})[^-\d\s]*\s*(#{MONTH})[^-\d\s']*(?:\s*(#{ERA})?\s*('?-?\d+(?:#{ORDINAL}\b)?))?/i, :day_first],
      [/\b(#{MONTH})[^-\d\s']*\s*('?\d+)[^-\d\s']*(?:\s*+,?\s*+(#{ERA})?\s*('?-?\d+))?/i, :month_first],
      [/('?[-+]?(?<!\d)\d+)-(\d+)-('?-?\d+)/, :arrange],
      [/\b([mtshr])(\d+)\.(\d+)\.(\d+)/i, :japanese],
      [/(#{SIGNED})-(#{MONTH})[^-.]*-('?-?\d+)/i, :dashed],
      [/\b(#{MONTH})[^-.]*-('?-?\d+)(?:-('?-?\d+))?/i, :dashed_month_first],
      [%r{(#{SIGNED})/\s*('?\d+)(?:\D\s*('?-?\d+))?}, :arrange],
      [/(#{SIGNED})\.\s*('?\d+)\.\s*('?-?\d+)/, :arrange],
      [/\b(\d{2}|\d{4})?-?w(\d\d)(?:-?(\d))?\b/i, %i[cwyear cweek cwday]],
      [/-w-(\d)\b/i, %i[cwday]],
      [/--(\d\d)?-(\d\d)\b/, %i[mon mday]],
      [/--(\d\d)(\d\d)?\b/, %i[mon mday]],
      [/(?<![,.])\b(\d{2}|\d{4})-(\d{3})\b/, %i[year yday]],
      [/\B-(\d{3})\b/, %i[yday]],
      [/'(\d+)\b/, %i[year]],
      [/\b(#{MONTH})\S*/i, :month],
      [/(?<!\d)(\d+)#{ORDINAL}\b/i, %i[mday]],
      [/('?-?)(?<!\d)(\d{2,14})(?:\s*t?\s*(\d{2,6})?(?:[,.](\d*))?)?(?:\s*(z\b|[-+]\d{1,4}\b|\[[-+]?\d+[^\]]*\]))?/i, :digits]
    ].freeze

    # How a run of digits of each length divides.
    RUNS = {
      2 => { mday: 2 }, 3 => { yday: 3 }, 4 => { mon: 2, mday: 2 }, 5 => { year: 2, yday: 3 },
      6 => { year: 2, mon: 2, mday: 2 }, 7 => { year: 4, yday: 3 }, 8 => { year: 4, mon: 2, mday: 2 },
      10 => { year: 4, mon: 2, mday: 2, hour: 2 }, 12 => { year: 4, mon: 2, mday: 2, hour: 2, min: 2 },
      14 => { year: 4, mon: 2, mday: 2, hour: 2, min: 2, sec: 2 }
    }.freeze

    def initialize(text, completes_year)
      @text = text.gsub(%r{[^-+',./:@[:alnum:]\[\]]+}, " ")
      @completes_year = completes_year
      @fields = {}
    end

    def fields
      take(%r{\b(sun|mon|tue|wed|thu|fri|sat)[^-/\d\s]*}i) { |day| @fields[:wday] = Primitive.date_weekday_number(day[1]) }
      take(CLOCK) { |found| clock(found) }
      FORMS.any? do |pattern, use|
        take(pattern) { |found| Symbol === use ? __send__(use, *found.captures) : store(use, found.captures) }
      end
      take(/\b(?:bce?\b|b\.c\.)/i) { @before_christ = true }
      take(/\A\s*(\d\d?)\s*\z/) { |found| lone_number(found[1].to_i) }
      settle_years
      @fields[:offset] ||= Primitive.date_zone_offset(@fields[:zone]) if @fields[:zone]
      @fields
    end

    private

    def take(pattern)
      found = pattern.match(@text) or return false
      @text = "#{found.pre_match} #{found.post_match}"
      yield found
      true
    end

    def store(names, texts) = names.zip(texts) { |name, text| @fields[name] = text[/\d+/].to_i if text }

    def clock(found)
      store(%i[hour min sec], found.values_at(:hour, :min, :sec))
      @fields[:hour] = (@fields[:hour] % 12) + (found[:half].match?(/p/i) ? 12 : 0) if found[:half]
      fraction(found[:fraction])
      @fields[:zone] = found[:zone] if found[:zone]
    end

    def fraction(digits) = (@fields[:sec_fraction] = Primitive.date_fraction(digits) if digits && !digits.empty?)
    def month(name) = @fields[:mon] = Primitive.date_month_number(name)
    def month_first(name, day, era, year) = day_first(day, name, era, year)
    def dashed(day, name, year) = day_first(day, name, nil, year)
    def dashed_month_first(name, day, year) = day_first(day, name, nil, year)

    def day_first(day, name, era, year)
      @before_christ = era&.match?(/\Ab/i)
      arrange(year, Primitive.date_month_number(name).to_s, day)
    end

    def japanese(era, year, *month_and_day)
      @fields[:year] = Primitive.date_eras[era.downcase][1] + year.to_i
      store(%i[mon mday], month_and_day)
    end

    def year_like?(text) = text&.match?(/'|\d{3}/)

    # Whichever number is long or has an apostrophe is the year.
    def arrange(year, month, day)
      year, month, day = nil, year, month if year && day.nil?
      year, day = day, nil if year.nil? && year_like?(day)
      year, day = day, year if year&.match?(/\d[a-z]/i)
      year, month, day = month, day, year if year_like?(month)
      year, day = day, year if year_like?(day)
      if year
        @completes_year = false if year.match?(/[+-]|\d{3}/)
        @fields[:year] = year[/[-+]?\d+/].to_i
      end
      store(%i[mon mday], [month, day])
    end

    def digits(sign, run, time, decimals, zone)
      if time.nil? && decimals
        backwards(run, %i[sec min hour mday mon], sign)
      else
        widths = RUNS.fetch(run.size, {})
        widths = { year: 2, mon: 2 } if run.size == 4 && sign.start_with?("'")
        store(widths.keys, run.unpack(widths.values.map { |width| "a#{width}" }.join))
        @fields[:year] *= -1 if widths[:year] && sign.end_with?("-")
        @completes_year = false if widths[:year] == 4
      end
      if time&.size&.even?
        decimals ? backwards(time, %i[sec min hour], "") : store(%i[hour min sec], time.scan(/../))
      end
      fraction(decimals)
      compact_zone(zone) if zone
    end

    # Digits before a decimal point end in seconds.
    def backwards(run, names, sign)
      names.each do |name|
        @fields[name] = run[[run.size - 2, 0].max..].to_i unless run.empty?
        run = run[0...-2]
      end
      @fields[:year] = "#{sign.delete("'")}#{run}".to_i unless run.empty?
      @completes_year = false if run.size > 2
    end

    def compact_zone(zone)
      return @fields[:zone] = zone unless zone.start_with?("[")

      offset, name = zone[1...-1].split(":", 2)
      @fields[:zone] = name || offset
      @fields[:offset] = Primitive.date_zone_offset(offset.match?(/\A\d/) ? "+#{offset}" : offset)
    end

    def lone_number(number)
      @fields[:mday] = number if @fields[:hour] && !@fields[:mday] && number.between?(1, 31)
      @fields[:hour] = number if @fields[:mday] && !@fields[:hour] && number <= 24 && !@fields.key?(:min)
    end

    def settle_years
      (%i[year cwyear] & @fields.keys).each do |name|
        year = @before_christ ? 1 - @fields[name] : @fields[name]
        @fields[name] = @completes_year && year.between?(0, 99) ? Primitive.date_full_year(year) : year
      end
    end
  end
  private_constant :Guesser

  def self._parse(text, completes_year = true, limit: 128)
    text = Primitive.date_checked_text(text, limit)
    Primitive.keeping_last_match { Stamp.fields(text) || Guesser.new(text, completes_year).fields }
  end

  def self.parse(text = "-4712-01-01", completes_year = true, start = ITALY, limit: 128)
    Primitive.date_from_fields(self, _parse(text, completes_year, limit: limit), start)
  end
end
