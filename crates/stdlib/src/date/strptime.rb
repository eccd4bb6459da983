class Date
  def self._strptime(text, format = (self <= DateTime ? "%FT%T%z" : "%F"))
    Primitive.date_strptime(Primitive.date_checked_text(text, nil), Primitive.date_checked_text(format, nil))
  end

  def self.strptime(text = (omitted = true), format = (self <= DateTime ? "%FT%T%z" : "%F"), start = ITALY)
    omitted ? new : Primitive.date_from_fields(self, _strptime(text, format), start)
  end

  Primitive.set_ivar(Primitive, :date_leading_zone, /\A(?:#{Guesser::ZONE})/)
end

class << Primitive
  def date_leading_zone(text) = quiet_match(@date_leading_zone, text)&.to_s
end
