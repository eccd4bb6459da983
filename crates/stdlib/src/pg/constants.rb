module PG
  module Constants
    DEF_PGPORT = 5432
    INVALID_OID = InvalidOid = 0
    INV_WRITE = 0x20000
    INV_READ = 0x40000
    SEEK_SET, SEEK_CUR, SEEK_END = *0..2

    {
      CONNECTION: %w[OK BAD STARTED MADE AWAITING_RESPONSE AUTH_OK SETENV SSL_STARTUP NEEDED],
      PQ_PIPELINE: %w[OFF ON ABORTED],
      PQERRORS: %w[TERSE DEFAULT VERBOSE SQLSTATE],
      PQSHOW_CONTEXT: %w[NEVER ERRORS ALWAYS],
      PQTRANS: %w[IDLE ACTIVE INTRANS INERROR UNKNOWN],
      PQPING: %w[OK REJECT NO_RESPONSE NO_ATTEMPT],
      PGRES: %w[EMPTY_QUERY COMMAND_OK TUPLES_OK COPY_OUT COPY_IN BAD_RESPONSE NONFATAL_ERROR FATAL_ERROR COPY_BOTH SINGLE_TUPLE
                PIPELINE_SYNC PIPELINE_ABORTED],
      PGRES_POLLING: %w[FAILED READING WRITING OK]
    }.each { |prefix, names| names.each_with_index { |name, number| const_set("#{prefix}_#{name}", number) } }

    # The letters that mark an error's fields in the protocol.
    {
      SEVERITY: "S", SEVERITY_NONLOCALIZED: "V", SQLSTATE: "C", MESSAGE_PRIMARY: "M", MESSAGE_DETAIL: "D", MESSAGE_HINT: "H",
      STATEMENT_POSITION: "P", INTERNAL_POSITION: "p", INTERNAL_QUERY: "q", CONTEXT: "W", SOURCE_FILE: "F", SOURCE_LINE: "L",
      SOURCE_FUNCTION: "R", SCHEMA_NAME: "s", TABLE_NAME: "t", COLUMN_NAME: "c", DATATYPE_NAME: "d", CONSTRAINT_NAME: "n"
    }.each { |name, letter| const_set("PG_DIAG_#{name}", letter.ord) }
  end

  include Constants
end
