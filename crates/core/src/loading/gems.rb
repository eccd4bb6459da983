# CRuby loads RubyGems before every program. Here it waits until it could make a difference.
class << Primitive
  def offer_gems
    @gems_waiting = true
    @startup_path = load_path.dup if own_library?
    Object.autoload(:Gem, "rubygems")
    # A method with an alias is redefined without a warning.
    Binding.alias_method(:irb, :irb)
    # Bundler sets this for its children, and RubyGems acts on it.
    require_feature("rubygems") if ENV["BUNDLER_SETUP"]
  end

  # `Kernel#require`, until RubyGems takes its place.
  def require_or_load_gems(feature)
    return require_feature(feature) unless @gems_waiting && searched_for?(feature) && feature.delete_suffix(".rb") != "rubygems"

    path = locate_feature(feature)
    return require_located(feature, path) unless gems_matter?(feature, path) && gems_loadable?

    require_feature("rubygems")
    @gems_waiting ? require_feature(feature) : @require_with_gems.bind_call(main_object, feature)
  end

  # What a program adds to $LOAD_PATH must not choose the RubyGems that CRuby would already have.
  def startup_folders_for(name)
    return unless @startup_path && (name == "rubygems.rb" || name.start_with?("rubygems/defaults/"))

    @startup_path.map { |entry| load_path_folder(entry) }
  end

  def gems_loadable? = locate_feature("rubygems").then { |path| path && !loading_feature?(path) }

  def part_of_gems?(feature) = %w[bundler rubygems].include?(feature.delete_suffix(".rb").partition("/").first)

  def gems_matter?(feature, path)
    return true if path.nil? || part_of_gems?(feature)
    return false unless String === path && own_library? && in_standard_library?(path)

    name = "#{feature.delete_suffix('.rb').tr('/', '-').downcase}-"
    upgraded_default_gems.any? { |gem| name.start_with?("#{gem}-") }
  end

  def own_gem_folder = "#{library_root}/gems/#{library_version}"

  def user_gem_folder
    home = ENV["HOME"] || "/"
    "#{ENV['XDG_DATA_HOME'] || "#{home}/.local/share"}/gem/rutile/#{library_version}"
  end

  # The gems of the standard library of which another release is installed.
  def upgraded_default_gems
    @upgraded_default_gems ||= begin
      homes = [own_gem_folder, user_gem_folder, *ENV["GEM_HOME"], *ENV["GEM_PATH"]&.split(":")]
      gem_names("#{own_gem_folder}/specifications/default") & homes.flat_map { |home| gem_names("#{home}/specifications") }
    end
  end

  def gem_names(folder)
    Dir.children(folder).map { |file| file.b.split("-").take_while { |part| !part.match?(/\A\d/) }.join("-") }
  rescue SystemCallError
    []
  end

  # RubyGems, Bundler and Bootsnap have no hooks for some of what an engine must tell them, so that follows these of their files.
  def adapt_tool(path)
    return unless path.include?("/bundler/") || path.include?("/rubygems") || path.include?("/bootsnap/compile_cache/")

    if !@require_with_gems && path.end_with?("/rubygems.rb") && Kernel.private_method_defined?(:gem_original_require)
      @require_with_gems = Kernel.instance_method(:require)
      @gems_waiting = false
      # It explains a LoadError for a library that has become a gem.
      require_feature("bundled_gems") if resolve_feature("bundled_gems")
    else
      _, constant, adapter = tool_adapters.find { |file, _| path.end_with?("/#{file}.rb") }
      load_library("rutile/tools/#{adapter}") if constant && Object.const_defined?(constant)
    end
  end

  # A file, what it defines if it is the tool's own, and what to load after it.
  def tool_adapters
    [%w[rubygems/installer Gem::Installer installer], %w[bundler/force_platform Bundler::ForcePlatform bundler_platform],
     %w[bundler/shared_helpers Bundler::SharedHelpers bundler_path], %w[bundler/source/rubygems Bundler::Source::Rubygems bundler_source],
     %w[bootsnap/compile_cache/yaml Bootsnap::CompileCache::YAML bootsnap_yaml],
     %w[bootsnap/compile_cache/json Bootsnap::CompileCache::JSON bootsnap_json]]
  end
end

class Binding
  # It gives way to irb's own method. As on CRuby, a bundle need not list that gem.
  def irb(...)
    Gem::BUNDLED_GEMS.force_activate("irb") if ENV["BUNDLE_GEMFILE"] && defined?(Gem::BUNDLED_GEMS) && !Primitive.find_feature("irb")
    Primitive.main_object.__send__(:require, "irb")
    irb(...)
  end
end

module Kernel
  private

  # It gives way to RubyGems' own method.
  def gem(...)
    Primitive.require_feature("rubygems")
    Kernel.instance_method(:gem).bind_call(self, ...)
  end
end
