module PG
  # The text of an error or a notice, in libpq's layout.
  module Messages
    include Constants

    # How much of a statement's line is shown, and how much at least after the fault.
    LINE_WIDTH = 60
    AFTER_FAULT = 10
    OBJECT_NAMES = { PG_DIAG_SCHEMA_NAME => "SCHEMA NAME", PG_DIAG_TABLE_NAME => "TABLE NAME", PG_DIAG_COLUMN_NAME => "COLUMN NAME",
                     PG_DIAG_DATATYPE_NAME => "DATATYPE NAME", PG_DIAG_CONSTRAINT_NAME => "CONSTRAINT NAME" }.freeze

    def self.describe(fields, sql = nil, verbosity = PQERRORS_DEFAULT, context = PQSHOW_CONTEXT_ERRORS)
      severity, state, primary = fields.values_at(PG_DIAG_SEVERITY, PG_DIAG_SQLSTATE, PG_DIAG_MESSAGE_PRIMARY)
      return "#{severity}:  #{state}\n" if verbosity == PQERRORS_SQLSTATE && state

      is_terse = [PQERRORS_TERSE, PQERRORS_SQLSTATE].include?(verbosity)
      sql = fields[PG_DIAG_INTERNAL_QUERY] unless fields[PG_DIAG_STATEMENT_POSITION]
      position = fields[PG_DIAG_STATEMENT_POSITION] || fields[PG_DIAG_INTERNAL_POSITION]
      place = position && (sql && !is_terse ? pointer(sql.scrub, position.to_i - 1) : " at character #{position}")
      "#{severity}:  #{"#{state}: " if verbosity == PQERRORS_VERBOSE}#{primary}#{place}\n#{details(fields, verbosity, context) unless is_terse}"
    end

    def self.details(fields, verbosity, context)
      labels = { PG_DIAG_MESSAGE_DETAIL => "DETAIL", PG_DIAG_MESSAGE_HINT => "HINT", PG_DIAG_INTERNAL_QUERY => "QUERY" }
      is_error = %w[ERROR FATAL PANIC].include?(fields[PG_DIAG_SEVERITY_NONLOCALIZED])
      labels[PG_DIAG_CONTEXT] = "CONTEXT" if context == PQSHOW_CONTEXT_ALWAYS || (context == PQSHOW_CONTEXT_ERRORS && is_error)
      labels.update(OBJECT_NAMES) if verbosity == PQERRORS_VERBOSE
      lines = labels.filter_map { |code, label| "#{label}:  #{fields[code]}\n" if fields[code] }
      function, file, line = fields.values_at(PG_DIAG_SOURCE_FUNCTION, PG_DIAG_SOURCE_FILE, PG_DIAG_SOURCE_LINE)
      lines << "LOCATION:  #{"#{function}, " if function}#{file}:#{line}\n" if verbosity == PQERRORS_VERBOSE && file
      lines.join
    end

    def self.pointer(sql, offset)
      return "" unless offset.between?(0, sql.size)

      *earlier, before = "#{sql[0, offset]}.".split(/\r\n?|\n/)
      before = before.chop
      after = sql[offset..][/[^\r\n]*/]
      shown_after = after[0, [LINE_WIDTH - before.size, AFTER_FAULT].max]
      shown_before = before[[before.size + shown_after.size - LINE_WIDTH, 0].max..]
      lead = "LINE #{earlier.size + 1}: #{"..." if shown_before != before}#{shown_before}"
      "\n#{lead}#{shown_after}#{"..." if shown_after != after}\n#{" " * lead.size}^".tr("\t", " ")
    end
    private_class_method :details, :pointer
  end
  private_constant :Messages
end
