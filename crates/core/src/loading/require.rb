module Kernel
  module_function

  def require(feature) = !Primitive.satisfied_feature?(feature) && Primitive.require_or_load_gems(Primitive.feature_path(feature))

  def require_relative(feature)
    base = Primitive.caller_real_path or raise LoadError, "cannot infer basepath"
    Primitive.require_feature(Primitive.absolute_path(Primitive.feature_path(feature), Primitive.parent_path(base)))
  end

  def load(file, wrap = false)
    file = Primitive.feature_path(file)
    path = Primitive.find_script(file) || (file if Primitive.loadable_file?(file))
    path ||= (Primitive.borrow_library && Primitive.find_script(file)) || Primitive.cannot_load(file)
    wrap = Module.new if wrap && !(Module === wrap && !(Class === wrap))
    Primitive.load_script(path, wrap || nil)
    true
  end

  def __dir__
    path = Primitive.caller_real_path
    path && Primitive.parent_path(path)
  end
end

class << Primitive
  def load_path
    @load_path ||= [].tap do |path|
      def path.resolve_feature_path(feature)
        feature = Primitive.feature_path(feature)
        found = Primitive.find_feature(feature) || (Primitive.find_feature(feature) if Primitive.borrow_library)
        found && [found.end_with?(".so") ? :so : :rb, found]
      end
    end
  end

  # It starts with the libraries of old that are now part of the core.
  def loaded_features = @loaded_features ||= %w[enumerator.so thread.rb fiber.so monitor.rb rational.so complex.so ruby2_keywords.rb set.rb]

  def feature_path(path)
    path = path.to_path if !(String === path) && Primitive.responds_to?(path, :to_path)
    path = Primitive.to_str(path)
    unless path.encoding.ascii_compatible?
      raise Encoding::CompatibilityError, "incompatible character encoding: #{path.encoding}"
    end
    raise ArgumentError, "path name contains null byte" if path.include?("\0")

    path
  end

  def cannot_load(feature, advice = nil)
    error = LoadError.new("cannot load such file -- #{feature}")
    Primitive.set_ivar(error, :path, feature)
    Primitive.set_ivar(error, :advice, advice)
    raise error
  end

  def searched_for?(name) = !name.start_with?("~", "/", "./", "../")

  def folders_for(name) = searched_for?(name) ? startup_folders_for(name) || load_folders : [nil]
  def without_tilde(name) = name.start_with?("~") ? File.expand_path(name) : name

  # The real folders of $LOAD_PATH. They are kept while it stays the same, unless one depends on the current folder.
  def load_folders
    return @load_folders if Primitive.same_items?(@resolved_load_path, load_path)

    @satisfied_features &&= nil
    entries = load_path.dup
    folders = entries.map { |entry| load_path_folder(entry) }
    if entries.all? { |entry| String === entry && entry.start_with?("/") }
      @resolved_load_path = entries.each(&:freeze) # as on CRuby, so that only the Array itself can change
      @load_folders = folders
    end
    folders
  end

  def load_path_folder(entry)
    folder = feature_path(entry)
    folder = folder.start_with?("~") ? File.expand_path(folder) : absolute_path(folder, nil)
    # Writing, even of nil, would make the next isolated thread copy everything afresh.
    (@real_folders ||= {})[folder] || ((real = real_path(folder)) && (@real_folders[folder] = real)) || folder
  end

  def find_script(name) = first_loadable(folders_for(name), without_tilde(name))
  def script_name(feature) = feature.end_with?(".rb") ? feature : "#{feature}.rb"
  def extension_name(feature) = ("#{feature.delete_suffix('.so')}.so" unless feature.end_with?(".rb"))
  def feature_files(feature) = [script_name(feature), *extension_name(feature)]
  def find_feature(feature) = feature_files(feature).filter_map { |name| find_script(name) }.first

  # The entries of $LOADED_FEATURES as keys. A program may change that Array at any time.
  def feature_index
    unless Primitive.same_items?(@indexed_features, loaded_features)
      @indexed_features = loaded_features.each { |feature| feature.freeze if String === feature }.dup
      @satisfied_features &&= nil
      @feature_index = {}
      @features_by_file_name = {}
      loaded_features.each { |feature| index_feature(feature_path(feature)) }
    end
    @feature_index
  end

  def index_feature(path)
    @feature_index[path] = true
    return unless path.start_with?("/", "./", "../")

    path = absolute_path(path, nil)
    [path, (@real_features ||= {})[path] || path].uniq.each do |known|
      @feature_index[known] = true
      (@features_by_file_name[known.rpartition("/").last] ||= []) << known
    end
  end

  # Whether one of the files that a name may stand for is loaded.
  def script_loaded?(name)
    namesakes = @features_by_file_name[name.rpartition("/").last] or return false
    folders = folders_for(name)
    if !searched_for?(name) || name.include?("./") || name.include?("//") || !name.ascii_only?
      return folders.any? { |folder| @feature_index[absolute_path(without_tilde(name), folder)] }
    end

    ending = "/#{name}"
    namesakes.any? { |path| path.end_with?(ending) && folders.include?(path == ending ? "/" : path.delete_suffix(ending)) }
  end

  def provide_feature(path)
    raise "$LOADED_FEATURES is frozen; cannot append feature" if loaded_features.frozen?

    feature_index
    (@real_features ||= {})[path] = real_path(path) if path.start_with?("/")
    loaded_features << (path = path.dup.freeze)
    @indexed_features << path
    index_feature(path)
  end

  # What `require` would load: a file's absolute path or a library's name; true if it is loaded; nil if there is none.
  def resolve_feature(feature)
    return true if Primitive.satisfied_feature?(feature)

    found = search_feature(feature, feature_index)
    is_lasting = true == found && !feature.start_with?("~", "./", "../") && load_folders.equal?(@load_folders)
    (@satisfied_features ||= {})[feature] = true if is_lasting && !(@gems_waiting && part_of_gems?(feature))
    found
  end

  def search_feature(feature, index)
    library = builtin_for(feature)
    return index[library] || library if library
    return true if encoding_extension?(feature)

    feature_files(feature).each do |name|
      return true if index[name] || script_loaded?(name)

      found = find_script(name)
      return index[real_path(found)] || found if found
    end
    index[feature] || index["#{feature.delete_suffix('.so')}.rb"] || index["#{feature.delete_suffix('.rb')}.so"]
  end

  def locate_feature(feature) = resolve_feature(feature) || (resolve_feature(feature) if searched_for?(feature) && borrow_library)

  def feature_locks = @feature_locks ||= {}
  def loading_feature?(path) = feature_locks[path]&.owned?

  def require_feature(feature) = require_located(feature, locate_feature(feature))

  def require_located(feature, path)
    cannot_load(feature, load_advice(feature)) unless path
    return false if true == path

    if loading_feature?(path)
      callers = current_locations.reverse.map { |location| "\n\tfrom #{location}" }.join if $VERBOSE
      Primitive.warn_verbose("loading in progress, circular require considered harmful - #{path}#{callers}")
      return false
    end
    (feature_locks[path] ||= Thread::Mutex.new).synchronize do
      return false if feature_index[path]

      load_feature(path)
      provide_feature(path)
      feature_locks.delete(path)
    end
    true
  end

  def load_script(path, wrapper)
    supplied = @code_supplier.load_iseq(path) if !wrapper && @code_supplier.respond_to?(:load_iseq, true)
    @code_supplier && @code_supplier === supplied ? supplied.eval : load_file(path, wrapper)
  end

  def load_stream(path, wrapper)
    text = File.binread(path)
  rescue SystemCallError
    cannot_load(path)
  else
    load_file(path, wrapper, text)
  end

  def load_feature(path)
    # In CRuby most of these are C extensions, which no other thread sees half loaded.
    return atomically { load_library(path.delete_suffix(".rb")) } unless path.start_with?("/")
    return load_extension(path) if path.end_with?(".so")

    write_c_headers(c_header_folder) if path.end_with?("/mkmf.rb")
    load_script(path, nil)
    adapt_tool(path)
  end
end

Primitive.define_global(:$:, :load_path, nil)
Primitive.define_global(:$", :loaded_features, nil)
alias $LOAD_PATH $:
alias $-I $:
alias $LOADED_FEATURES $"
