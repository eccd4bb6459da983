# Where the standard library is: in this installation, once `rutile --setup` has put it there, or else borrowed from
# another Ruby. That one is not asked until a `require` finds nothing.
class << Primitive
  def installation_prefix = @installation_prefix ||= parent_path(parent_path(executable_path))
  def library_root = "#{installation_prefix.delete_suffix('/')}/lib/rutile"
  def library_version = "4.0.0"

  def own_library?
    @owns_library = ENV["RUTILE_RUBY"].to_s.empty? && loadable_file?("#{library_root}/#{library_version}/rubygems.rb") if @owns_library.nil?
    @owns_library
  end

  def own_folders
    ["site_ruby/", "vendor_ruby/", ""].flat_map do |kind|
      folder = "#{library_root}/#{kind}#{library_version}"
      [folder, "#{folder}/#{RUBY_PLATFORM}"]
    end
  end

  # RubyGems puts gems before the first entry of $LOAD_PATH that has this mark.
  def list_standard_folders(folders)
    @standard_entries = folders
    folders.each { |folder| load_path << folder.tap { folder.instance_variable_set(:@gem_prelude_index, folder) } }
  end

  def standard_folders = @standard_entries ? (@standard_folders ||= @standard_entries.map { |entry| load_path_folder(entry) }) : []
  def in_standard_library?(path) = !standard_name(path).nil?

  # The name by which `require` finds a file of the standard library.
  def standard_name(path)
    folder = standard_folders.select { |one| path.start_with?("#{one}/") }.max_by(&:size)
    folder && path.delete_prefix("#{folder}/")
  end

  def lending_ruby = ENV.fetch("RUTILE_RUBY", "ruby")

  # The fields of its answer; none if there is no such Ruby.
  def ask_lending_ruby(*switches, expression)
    return [] if lending_ruby.empty?

    run_installed_ruby(lending_ruby, [*switches, "-e", "print [#{expression}].join(0.chr)"])&.split("\0") || []
  end

  # Whether $LOAD_PATH has grown.
  def borrow_library
    return false if @standard_entries

    folders = ask_lending_ruby("--disable-gems", "$:")
    # Another thread may have asked meanwhile.
    list_standard_folders(folders) unless @standard_entries
    !folders.empty?
  end

  def library_present?
    borrow_library
    !standard_folders.empty?
  end

  # What the report of a LoadError adds to its message.
  def load_advice(feature)
    return if own_library? || !searched_for?(feature)

    source = library_present? ? "borrows that of #{lending_ruby.inspect}" : "could not run #{lending_ruby.inspect} to borrow one"
    "Rutile is running without its own standard library, and #{source}. Run `rutile --setup`, and leave RUTILE_RUBY unset."
  end
end
