# What the three database libraries share on Ruby's side.
class << Primitive
  # Text as a database takes it. Binary text is taken to be UTF-8 already.
  def database_text(text)
    text = to_str(text) unless String === text
    return text if text.encoding == Encoding::UTF_8

    [Encoding::BINARY, Encoding::US_ASCII].include?(text.encoding) ? text.dup.force_encoding("UTF-8") : text.encode("UTF-8")
  end

  # Text from a database, in the program's internal encoding if it has one and the text fits that.
  def database_export(text)
    encoding = Encoding.default_internal
    encoding && text.encoding != Encoding::BINARY ? text.encode(encoding) : text
  rescue EncodingError
    text
  end

  # Runs the body of a transaction, and then tells `finish` whether to commit. `break`, `return` and `throw` commit, as
  # in the gems. An exception does not, and nor does a kill, unless it had come before the transaction began.
  def database_transaction(finish)
    was_dying = Thread.current.status == "aborting"
    yield
  rescue Exception # rubocop:disable Lint/RescueException
    has_failed = true
    raise
  ensure
    finish.call(!has_failed && (was_dying || Thread.current.status != "aborting"))
  end
end
