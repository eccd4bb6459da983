module SQLite3
  # Methods for the common PRAGMA statements.
  module Pragmas
    switches = %i[automatic_index cache_spill defer_foreign_keys foreign_keys query_only read_uncommitted recursive_triggers]
    numbers = %i[application_id cache_size journal_size_limit max_page_count mmap_size page_size schema_version
                 user_version wal_autocheckpoint]
    modes = {
      auto_vacuum: %w[none full incremental 0 1 2],
      encoding: %w[utf-8 utf-16 utf-16le utf-16be],
      journal_mode: %w[delete truncate persist memory wal off],
      locking_mode: %w[normal exclusive],
      synchronous: %w[off normal full extra 0 1 2 3],
      temp_store: %w[default file memory 0 1 2]
    }

    [*numbers, *modes.keys, :data_version, :freelist_count, :page_count].each do |name|
      define_method(name) { get_first_value("PRAGMA #{name}") }
    end
    numbers.each { |name| define_method(:"#{name}=") { |number| execute("PRAGMA #{name} = #{Integer(number)}") } }
    switches.each { |name| define_method(name) { get_first_value("PRAGMA #{name}") != 0 } }

    modes.merge(switches.to_h { |name| [name, %w[on off true false yes no 0 1]] }).each do |name, known|
      define_method(:"#{name}=") do |given|
        word = given.nil? ? "off" : given.to_s.downcase
        raise SQLite3::Exception, "unrecognized #{name} #{given.inspect}" unless known.include?(word)

        execute("PRAGMA #{name} = '#{word}'")
      end
    end

    %i[compile_options database_list foreign_key_check foreign_key_list index_info index_list integrity_check optimize
       quick_check wal_checkpoint].each do |name|
      define_method(name) do |argument = nil, &block|
        argument = "'#{Database.quote(argument.to_s)}'" unless argument.nil? || Integer === argument
        execute("PRAGMA #{name}#{"(#{argument})" if argument}", &block)
      end
    end

    # A Hash for each column, with its type in lower case and its default unquoted.
    def table_info(table, &block)
      columns = query("SELECT * FROM pragma_table_info(?)", [table.to_s]) { |rows| rows.each_hash.to_a }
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
