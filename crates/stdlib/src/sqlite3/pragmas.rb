module SQLite3
  # Methods for PRAGMA statements.
  module Pragmas
    numbered = ->(*words) { words.each_with_index.to_h.freeze }
    named = ->(*words) { words.to_h { [it, it] }.freeze }
    AUTO_VACUUM_MODES = numbered.call("none", "full", "incremental")
    SYNCHRONOUS_MODES = numbered.call("off", "normal", "full", "extra")
    TEMP_STORE_MODES = numbered.call("default", "file", "memory")
    ENCODINGS = named.call("utf-8", "utf-16", "utf-16le", "utf-16be")
    JOURNAL_MODES = named.call("delete", "truncate", "persist", "memory", "wal", "off")
    LOCKING_MODES = named.call("normal", "exclusive")
    WAL_CHECKPOINTS = named.call("passive", "full", "restart", "truncate")
    SWITCH_WORDS = { "ON" => [true, 1, :on] + %w[on yes true y t 1], "OFF" => [false, 0, nil, :off] + %w[off no false n f 0] }.freeze
    private_constant :SWITCH_WORDS

    def get_boolean_pragma(name) = get_enum_pragma(name) != 0
    def get_int_pragma(name) = get_enum_pragma(name).to_i
    def get_enum_pragma(name) = get_first_value("PRAGMA #{name}")
    def set_int_pragma(name, number) = execute("PRAGMA #{name}=#{String === number ? Integer(number) : number.to_i}")

    def set_boolean_pragma(name, given)
      state, = SWITCH_WORDS.find { |_, words| words.include?(String === given ? given.downcase : given) }
      raise SQLite3::Exception, "unrecognized pragma parameter #{given.inspect}" unless state

      execute("PRAGMA #{name}=#{String === given ? "'#{state}'" : state}")
    end

    # `choices` holds, for each setting, the words and numbers that mean it.
    def set_enum_pragma(name, given, choices)
      choice = choices.find { |spellings| spellings.any? { it.to_s.casecmp?(given.to_s) } }
      raise SQLite3::Exception, "unrecognized #{name} #{given.inspect}" unless choice

      execute("PRAGMA #{name}='#{Hash === choices ? choice.last : choice.first}'")
    end

    def get_query_pragma(name, *arguments, &)
      literals = arguments.map { Integer === it ? it : "'#{Database.quote(it.to_s)}'" }
      execute("PRAGMA #{name}#{"(#{literals.join(",")})" unless literals.empty?}", &)
    end

    {
      boolean: %i[automatic_index cache_spill case_sensitive_like cell_size_check checkpoint_fullfsync count_changes
                  defer_foreign_keys foreign_keys full_column_names fullfsync ignore_check_constraints query_only
                  read_uncommitted recursive_triggers reverse_unordered_selects secure_delete short_column_names writable_schema],
      int: %i[application_id busy_timeout cache_size default_cache_size journal_size_limit max_page_count mmap_size page_size
              schema_version soft_heap_limit threads user_version wal_autocheckpoint]
    }.each do |kind, names|
      names.each do |name|
        define_method(name) { public_send(:"get_#{kind}_pragma", name) } unless name == :case_sensitive_like
        define_method(:"#{name}=") { |given| public_send(:"set_#{kind}_pragma", name, given) }
      end
    end
    %i[data_version freelist_count page_count].each { |name| define_method(name) { get_int_pragma(name) } }

    {
      auto_vacuum: AUTO_VACUUM_MODES, encoding: ENCODINGS, journal_mode: JOURNAL_MODES, locking_mode: LOCKING_MODES,
      synchronous: SYNCHRONOUS_MODES, temp_store: TEMP_STORE_MODES, wal_checkpoint: WAL_CHECKPOINTS
    }.each do |name, choices|
      define_method(name) { get_enum_pragma(name) } unless name == :wal_checkpoint
      define_method(:"#{name}=") { |given| set_enum_pragma(name, given, choices) }
    end

    %i[collation_list compile_options database_list foreign_key_check foreign_key_list incremental_vacuum index_info index_list
       index_xinfo integrity_check quick_check shrink_memory wal_checkpoint].each do |name|
      define_method(name) { |*arguments, &block| get_query_pragma(name, *arguments.compact, &block) }
    end

    def optimize(mask = nil) = mask ? set_int_pragma(:optimize, mask) : get_query_pragma(:optimize)

    # A Hash for each column, with its type in lower case and its default unquoted.
    def table_info(table, &block)
      name = table.to_s.then { it.match?(/\A(["'`]).*\1\z/m) ? it[1..-2].gsub(it[0] * 2, it[0]) : it }
      columns = query("SELECT * FROM pragma_table_info(?)", [name]) { |rows| rows.each_hash.to_a }
      columns.each do |column|
        default = column["dflt_value"]
        quote = default&.slice(0)
        default = default[1..-2].gsub(quote * 2, quote) if %w[' "].include?(quote)
        column.update("type" => column["type"].downcase, "dflt_value" => (default unless column["dflt_value"]&.casecmp?("null")))
      end
      block ? columns.each(&block) : columns
    end
  end
end
