# The formats that standards fix. Each is a list of patterns whose groups are named after fields.
class Date
  zone = '(?<zone>z|[-+]\d+(?::?\d\d)?)?'
  xml_zone = '(?<zone>z|[-+]\d\d:\d\d)'
  clock = '(?<hour>\d\d):(?<min>\d\d):(?<sec>\d\d)'
  fraction = '(?:[,.](?<sec_fraction>\d+))?'
  extended = "(?<hour>\\d\\d):(?<min>\\d\\d)(?::(?<sec>\\d\\d)#{fraction})?#{zone}"
  basic = "(?<hour>\\d\\d)(?<min>\\d\\d)(?:(?<sec>\\d\\d)#{fraction})?#{zone}"
  weekday = "(?<wday>#{ABBR_DAYNAMES.join('|')})"
  month = "(?<mon>#{ABBR_MONTHNAMES.compact.join('|')})"
  extended_dates = ['(?:(?<year>[-+]?\d{2,})|-)-(?<mon>\d\d)(?:-(?<mday>\d\d))?', '---(?<mday>\d\d)',
                    '(?<year>[-+]?\d{2,})?-(?<yday>\d{3})', '(?<cwyear>\d{4}|\d\d)?-w(?<cweek>\d\d)-(?<cwday>\d)',
                    '-w-(?<cwday>\d)']
  basic_dates = ['(?:(?<year>\d{4}|\d\d)|--)(?:(?<mon>\d\d)|-)(?<mday>\d\d)', '(?:(?<year>\d{4}|\d\d)|-)(?<yday>\d{3})',
                 '(?<cwyear>\d{4}|\d\d)w(?<cweek>\d\d)(?<cwday>\d)', '-w(?:(?<cweek>\d\d)|-)(?<cwday>\d)']
  iso8601 = [*extended_dates.map { |date| "#{date}(?:t#{extended})?" }, *basic_dates.map { |date| "#{date}(?:t?#{basic})?" },
             extended, basic]
  rfc2822 = ["(?:#{weekday}\\s*,\\s+)?(?<mday>\\d\\d?)\\s+#{month}\\s+(?<year>-?\\d{2,})\\s+" \
             '(?<hour>\d\d):(?<min>\d\d)(?::(?<sec>\d\d))?\s*(?<zone>[-+]\d{4}|[[:alpha:]]+\b)']

  {
    iso8601: iso8601,
    rfc3339: ["(?<year>-?\\d{4})-(?<mon>\\d\\d)-(?<mday>\\d\\d)[t\\s]#{clock}(?:\\.(?<sec_fraction>\\d+))?#{xml_zone}"],
    xmlschema: ["(?<year>-?\\d{4,})(?:-(?<mon>\\d\\d)(?:-(?<mday>\\d\\d))?)?(?:t#{clock}#{fraction})?#{xml_zone}?",
                "#{clock}#{fraction}#{xml_zone}?", "--(?<mon>\\d\\d)(?:-(?<mday>\\d\\d))?#{xml_zone}?",
                "---(?<mday>\\d\\d)#{xml_zone}?"],
    rfc2822: rfc2822,
    rfc822: rfc2822,
    httpdate: ["#{weekday}\\s*,\\s+(?<mday>\\d\\d)\\s+#{month}\\s+(?<year>-?\\d{4})\\s+#{clock}\\s+(?<zone>gmt)",
               "(?<wday>#{DAYNAMES.join('|')})\\s*,\\s+(?<mday>\\d\\d)\\s*-\\s*#{month}\\s*-\\s*(?<year>\\d\\d)\\s+" \
               "#{clock}\\s+(?<zone>gmt)",
               "#{weekday}\\s+#{month}\\s+(?<mday>\\d\\d?)\\s+#{clock}\\s+(?<year>\\d{4})"],
    jisx0301: ["(?<era>[mtshr]?)(?<year>\\d\\d)\\.(?<mon>\\d\\d)\\.(?<mday>\\d\\d)(?:t(?:#{extended})?)?", *iso8601]
  }.each do |standard, sources|
    parser = define_singleton_method(:"_#{standard}") do |text, limit: 128|
      text.nil? ? {} : Primitive.date_match_standard(standard, sources, Primitive.date_checked_text(text, limit))
    end

    define_singleton_method(standard) do |text = (omitted = true), start = ITALY, limit: 128|
      omitted ? new : Primitive.date_from_fields(self, __send__(parser, text, limit: limit), start)
    end
  end
end

class << Primitive
  def date_match_standard(standard, sources, text)
    patterns = (@date_standards ||= {})[standard] ||= sources.map do |source|
      pattern = /\A\s*#{source}\s*\z/i
      [pattern, pattern.names.map(&:to_sym)]
    end
    patterns.each do |pattern, names|
      found = quiet_match(pattern, text) or next
      fields = date_standard_fields(names, found.captures, standard.end_with?("822") ? 50 : 69)
      era = fields.delete(:era)
      fields[:year] = found[:year].to_i + date_eras[era.empty? ? "h" : era.downcase][1] if era
      return fields
    end
    {}
  end
end
