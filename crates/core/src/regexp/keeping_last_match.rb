class << Primitive
  # The core's own matches must not show in the program's `$~`.
  def keeping_last_match
    match = Primitive.last_match
    yield
  ensure
    Primitive.set_last_match(match)
  end
end
