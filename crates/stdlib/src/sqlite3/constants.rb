module SQLite3
  # SQLite's own numbers. `errors.rb` adds the result codes.
  module Constants
    {
      Open: { READONLY: 0x1, READWRITE: 0x2, CREATE: 0x4, DELETEONCLOSE: 0x8, EXCLUSIVE: 0x10, AUTOPROXY: 0x20, URI: 0x40,
              MEMORY: 0x80, MAIN_DB: 0x100, TEMP_DB: 0x200, TRANSIENT_DB: 0x400, MAIN_JOURNAL: 0x800, TEMP_JOURNAL: 0x1000,
              SUBJOURNAL: 0x2000, MASTER_JOURNAL: 0x4000, SUPER_JOURNAL: 0x4000, NOMUTEX: 0x8000, FULLMUTEX: 0x10000,
              SHAREDCACHE: 0x20000, PRIVATECACHE: 0x40000, WAL: 0x80000 },
      TextRep: { UTF8: 1, UTF16LE: 2, UTF16BE: 3, UTF16: 4, ANY: 5, DETERMINISTIC: 0x800 },
      ColumnType: { INTEGER: 1, FLOAT: 2, TEXT: 3, BLOB: 4, NULL: 5 },
      Optimize: { DEBUG: 0x1, ANALYZE_TABLES: 0x2, LIMIT_ANALYZE: 0x10, CHECK_ALL_TABLES: 0x10000, DEFAULT: 0x12 },
      Status: %i[MEMORY_USED PAGECACHE_USED PAGECACHE_OVERFLOW SCRATCH_USED SCRATCH_OVERFLOW MALLOC_SIZE PARSER_STACK
                 PAGECACHE_SIZE SCRATCH_SIZE MALLOC_COUNT].each_with_index
    }.each do |group, numbers|
      owner = const_set(group, Module.new)
      numbers.each { |name, number| owner.const_set(name, number) }
    end
  end
end
