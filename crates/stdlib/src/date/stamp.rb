class Date
  # Most text that is parsed was written by a program, in one of two forms that need no guessing.
  module Stamp
    ZONE = /(?:[-+](?:[01]\d|2[0-3]):?[0-5]\d|Z|UTC|GMT)/
    ISO = /\A(\d{4})-(\d\d)-(\d\d)(?:[ T](\d\d):(\d\d):(\d\d)(?:\.(\d+))?(?:\ ?(#{ZONE}))?)?\z/
    MAIL = /\A(?:(#{ABBR_DAYNAMES.join("|")}),\ +)?(\d\d?)\ (#{ABBR_MONTHNAMES.compact.join("|")})\ (\d{4})
            \ (\d\d):(\d\d):(\d\d)\ (#{ZONE})(?:\ \((?:[A-Z]{1,2}[SDM]T|UTC)\))?\z/x

    class << self
      # What guessing would give, in the same order. nil for any other text.
      def fields(text)
        return unless text.ascii_only?

        if (found = ISO.match(text))
          year, month, day, hour, minute, second, fraction, zone = found.captures
          dated(hour ? clock({}, hour, minute, second, fraction, zone) : {}, year, month.to_i, day)
        elsif (found = MAIL.match(text))
          weekday, day, month, year, hour, minute, second, zone = found.captures
          fields = weekday ? { wday: ABBR_DAYNAMES.index(weekday) } : {}
          dated(clock(fields, hour, minute, second, nil, zone), year, ABBR_MONTHNAMES.index(month), day)
        end
      end

      private

      def clock(fields, hour, minute, second, fraction, zone)
        fields[:hour], fields[:min], fields[:sec] = hour.to_i, minute.to_i, second.to_i
        fields[:sec_fraction] = Primitive.date_fraction(fraction) if fraction
        fields[:zone] = zone if zone
        fields
      end

      def dated(fields, year, month, day)
        fields[:year], fields[:mon], fields[:mday] = year.to_i, month, day.to_i
        zone = fields[:zone] or return fields

        seconds = (zone[1, 2].to_i * 3600) + (zone[-2, 2].to_i * 60)
        fields[:offset] = zone.start_with?("-") ? -seconds : seconds
        fields
      end
    end
  end
  private_constant :Stamp
end
