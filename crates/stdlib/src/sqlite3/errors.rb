module SQLite3
  class Exception < StandardError
    # `sql` and `sql_offset` are set when a statement does not compile.
    attr_reader :code, :sql, :sql_offset

    def message = @sql ? "#{super}:\n#{Primitive.sqlite_pointing_at(@sql, @sql_offset)}" : super
  end

  # SQLite's primary result codes from 1 on, each with the name of its error class.
  codes = {
    ERROR: :SQL, INTERNAL: :Internal, PERM: :Permission, ABORT: :Abort, BUSY: :Busy, LOCKED: :Locked, NOMEM: :Memory,
    READONLY: :ReadOnly, INTERRUPT: :Interrupt, IOERR: :IO, CORRUPT: :Corrupt, NOTFOUND: :NotFound, FULL: :Full,
    CANTOPEN: :CantOpen, PROTOCOL: :Protocol, EMPTY: :Empty, SCHEMA: :SchemaChanged, TOOBIG: :TooBig,
    CONSTRAINT: :Constraint, MISMATCH: :Mismatch, MISUSE: :Misuse, NOLFS: :Unsupported, AUTH: :Authorization,
    FORMAT: :Format, RANGE: :Range, NOTADB: :NotADatabase
  }
  ERROR_CLASSES = codes.each_value.with_index(1).to_h do |name, code|
    [code, const_set(:"#{name}Exception", Class.new(SQLite3::Exception))]
  end.freeze

  Constants::ErrorCode = Module.new
  [:OK, *codes.keys, :NOTICE, :WARNING].each_with_index { |name, code| Constants::ErrorCode.const_set(name, code) }
  { ROW: 100, DONE: 101 }.each { |name, code| Constants::ErrorCode.const_set(name, code) }
end

class << Primitive
  def sqlite_raise(code, message, sql = nil, offset = -1)
    error = SQLite3::ERROR_CLASSES.fetch(code & 0xff, SQLite3::Exception).new(message)
    set_ivar(error, :code, code)
    set_ivar(error, :sql, sql)
    set_ivar(error, :sql_offset, offset)
    raise error
  end

  # The SQL, with a caret under the byte at `offset`.
  def sqlite_pointing_at(sql, offset)
    return sql.scrub.chomp if offset < 0

    before = sql.byteslice(0, offset).scrub
    line_end, rest = sql.byteslice(offset..).to_s.scrub.split("\n", 2)
    caret = "#{" " * (before.size - (before.rindex("\n") || -1) - 1)}^"
    ["#{before}#{line_end}", caret, *rest].join("\n").chomp
  end
end
