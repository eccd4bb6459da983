# Makes the gems of a Gemfile.lock, and no others, available to `require`. The Gemfile itself is not run.
class << Primitive
  def bundle_lock_file
    gemfile = ENV["BUNDLE_GEMFILE"]
    gemfile = gemfile.nil? || gemfile.empty? ? bundle_gemfile_above(Dir.pwd) : File.expand_path(gemfile)
    lock_file = File.basename(gemfile) == "gems.rb" ? "#{gemfile.delete_suffix('.rb')}.locked" : "#{gemfile}.lock"
    File.file?(lock_file) ? lock_file : raise(LoadError, "#{lock_file} is missing. Run `bundle install`.")
  end

  def bundle_gemfile_above(folder)
    found = %w[gems.rb Gemfile].map { |name| File.join(folder, name) }.find { |path| File.file?(path) }
    raise LoadError, "there is no Gemfile in #{Dir.pwd} or above it" if found.nil? && folder == "/"

    found || bundle_gemfile_above(File.dirname(folder))
  end

  # A Hash for each gem, with the settings of the section that lists it.
  def bundle_entries(lock_file)
    section = {}
    File.readlines(lock_file, encoding: "BOM|UTF-8").map(&:rstrip).filter_map do |line|
      raise LoadError, "#{lock_file} has merge conflicts. Resolve them, and run `bundle install`." if line.match?(/\A([<=>|])\1{6}/)

      if (found = line.match(/\A {4}(\S+) \(([^-)]+)/)) then next { **section, name: found[1], version: found[2] }
      elsif (found = line.match(/\A {2}(remote|revision): (.+)/)) then section[found[1].to_sym] = found[2]
      elsif line.match?(/\A\S/) then section = { source: line }
      end
      nil
    end.uniq { |entry| entry[:name] }
  end

  def bundle_homes(root)
    settings = ["#{File.expand_path(ENV.fetch('BUNDLE_APP_CONFIG', '.bundle'), root)}/config", "#{ENV['HOME']}/.bundle/config"]
    local, global = settings.map { |file| File.read(file)[/^BUNDLE_PATH: *["']?(.*?)["']?\r?$/, 1] if File.file?(file) }
    path = File.expand_path(local || ENV["BUNDLE_PATH"] || global || "vendor/bundle", root)
    Dir.glob("ruby/#{gem_layout[0] || '*'}", base: path).map { |folder| "#{path}/#{folder}" } + gem_homes
  end

  # A gem that is used from its source tree.
  def bundle_source_gem(entry, root, homes)
    return unless entry[:remote]

    checkout = "bundler/gems/#{File.basename(entry[:remote], '.git').split(':').last}-#{entry[:revision]&.slice(0, 12)}"
    trees = entry[:source] == "PATH" ? [File.expand_path(entry[:remote], root)] : homes.map { |home| "#{home}/#{checkout}" }
    tree = trees.find { |folder| File.directory?(folder) } or return
    specification = Dir.glob("{,*/,*/*/}#{entry[:name]}.gemspec", base: tree).first&.then { |file| "#{tree}/#{file}" }
    listed = specification && File.read(specification)[/\.require_paths? *= *(?:%w)?(.*)/, 1]&.sub(/#.*/, "")
    folders = listed ? listed.gsub(".freeze", "").scan(%r{[\w./-]+}) : ["lib"]
    { **entry, folders: folders.map { |folder| File.expand_path(folder, specification ? File.dirname(specification) : tree) } }
  end

  # A gem that is not installed may belong to a group that was left out, so it is reported only when a `require` fails.
  def bundle_setup(lock_file)
    root = File.dirname(lock_file)
    homes = bundle_homes(root)
    installed = gems_in(homes).group_by { |gem| gem.values_at(:name, :version) }
    missing = []
    gems = bundle_entries(lock_file).filter_map do |entry|
      gem = entry[:source] == "GEM" ? installed[entry.values_at(:name, :version)]&.first : bundle_source_gem(entry, root, homes)
      missing << "#{entry[:name]}-#{entry[:version]}" unless gem || bundle_default_gem?(entry, lock_file)
      gem
    end
    load_path.concat(gems.flat_map { |gem| gem[:folders] } - load_path)
    @locked_gems, @missing_gems, @lock_file = gems, missing, lock_file
  end

  # Raises if the standard library would stand in with another version.
  def bundle_default_gem?(entry, lock_file)
    versions = default_gem_versions(entry[:name])
    return true if versions.include?(entry[:version]) || library?(entry[:name].tr("-", "/"))
    return false if versions.empty?

    raise LoadError, "#{entry[:name]}-#{entry[:version]} of #{lock_file} is not installed. Run `bundle install`."
  end
end

Primitive.keeping_last_match { Primitive.bundle_setup(Primitive.bundle_lock_file) }
Object.autoload(:Bundler, "bundler")
