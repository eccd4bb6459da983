# Which libraries are served from inside the executable, and when a file or a gem takes the place of one.
class << Primitive
  # The releases that each stands for, by the name that `require` knows. As a gem's name, a slash is a hyphen.
  def builtin_releases
    @builtin_releases ||= {
      "bigdecimal" => %w[4.0.1], "date" => %w[3.5.1], "digest" => %w[3.2.1], "etc" => %w[1.4.6], "fcntl" => %w[1.3.0],
      "io/console" => %w[0.8.2], "io/nonblock" => %w[0.3.2], "io/wait" => %w[0.4.0], "json" => %w[2.18.0],
      "mysql2" => %w[0.5.6], "open3" => %w[0.2.1], "openssl" => %w[4.0.0 4.0.2], "pg" => %w[1.5.9], "pp" => %w[0.6.3],
      "prettyprint" => %w[0.2.0], "sqlite3" => %w[2.9.0 2.9.6], "stringio" => %w[3.2.0], "strscan" => %w[3.1.6],
      "timeout" => %w[0.6.0], "tmpdir" => %w[0.3.1], "zlib" => %w[3.2.3]
    }
  end

  def builtin_gems = builtin_releases.transform_keys { |name| name.tr("/", "-") }.reject { |name, _| builtin_disabled?(name) }
  def builtin_disabled?(name) = @disabled_builtins&.include?(name.delete_suffix(".so").tr("/", "-"))

  def disable_builtins(names)
    names.each do |name|
      next if [name, name.tr("-", "/"), "#{name}.so"].any? { |feature| library?(feature) }

      Kernel.warn("rutile: warning: unknown argument for --disable-builtin: '#{name}'")
    end
    @disabled_builtins = [*@disabled_builtins, *names.map { |name| name.tr("/", "-") }]
  end

  # The name under which the built-in library that serves this feature is listed in $LOADED_FEATURES, if one does.
  def builtin_for(feature)
    # Every release of this extension reads CRuby's internals, so no other can take the place of ours.
    return "debug/debug.so" if feature == "debug/debug.so" || feature.end_with?("/debug/debug.so")

    # Bootsnap asks for files by their full paths.
    feature = standard_name(feature) || name_in_builtin_release(feature) || feature if feature.start_with?("/")
    name = feature.end_with?(".so") && library?(feature) ? feature : feature.delete_suffix(".so").delete_suffix(".rb")
    return unless library?(name)

    main = builtin_main(name)
    return if builtin_disabled?(main)

    listed_as(name) if main.start_with?("rutile/") || builtin_started?(main) || !builtin_replaced?(main, feature)
  end

  # CRuby loads encodings and their converters as extensions. Ours are always there.
  def encoding_extension?(feature)
    return false unless feature.start_with?("enc/")

    name = feature.delete_prefix("enc/").delete_suffix(".so")
    converters = %w[big5 cesu_8 chinese ebcdic escape gb18030 gbk iso2022 japanese japanese_euc japanese_sjis korean single_byte
                    transdb utf8_mac utf_16_32]
    return converters.include?(name.delete_prefix("trans/")) if name.start_with?("trans/")

    name == "encdb" || Encoding.list.any? { |encoding| encoding.name.downcase.tr("-", "_") == name }
  end

  def release_folder?(main, part)
    gem = "#{main.tr('/', '-')}-"
    part.start_with?(gem) && builtin_releases[main]&.any? { |release| "#{part}-".start_with?("#{gem}#{release}-") }
  end

  # What `require` calls this file, if it is in an installed copy of a release that is built in.
  def name_in_builtin_release(path)
    folder, _, name = path.rpartition("/lib/")
    main = builtin_main(name.delete_suffix(".so").delete_suffix(".rb"))
    name if main && release_folder?(main, folder.rpartition("/").last)
  end

  def listed_as(library) = library.end_with?(".so") ? library : "#{library}.rb"
  def builtin_started?(main) = feature_index[listed_as(main)] || feature_locks[listed_as(main)]&.locked?

  # The library that a file such as "json/common" is part of. All its files come from one place.
  def builtin_main(name)
    parts = name.split("/")
    (1..parts.size).each { |count| parts.first(count).join("/").then { |prefix| return prefix if library?(prefix) } }
    nil
  end

  def builtin_replaced?(main, feature)
    releases = builtin_releases[main]
    files = releases || !feature.end_with?(".so") ? ["#{main}.rb", "#{main}.so"] : [feature]
    folder = load_folders.find { |one| !standard_folders.include?(one) && files.any? { |file| loadable_file?("#{one}/#{file}") } }
    # A child process may be given the standard library's folders with -I, before it has borrowed them.
    return builtin_replaced?(main, feature) if folder&.include?("/lib/ruby/") && borrow_library

    folder&.split("/")&.none? { |part| release_folder?(main, part) }
  end
end
