# The standard library and the gems of the Ruby that the user has installed. Nothing here runs until a `require` finds
# neither a built-in library nor a file in $LOAD_PATH.
class << Primitive
  def installed_ruby = ENV.fetch("RUTILE_RUBY", "ruby")

  # The fields of its answer; none if there is no such Ruby.
  def ask_installed_ruby(*switches, expression)
    return [] if installed_ruby.empty?

    run_installed_ruby(installed_ruby, [*switches, "-e", "print [#{expression}].join(0.chr)"])&.split("\0") || []
  end

  def standard_folders = @standard_folders ||= ask_installed_ruby("--disable-gems", "$:")

  def in_standard_library?(path) = @standard_folders&.any? { |folder| path.start_with?("#{load_path_folder(folder)}/") }

  # The version that names its folders, its own gem folder, the name of its extensions' folders, and then the whole gem path.
  def gem_layout
    @gem_layout ||= ask_installed_ruby("RbConfig::CONFIG['ruby_version'], Gem.default_dir, Gem.extension_api_version, Gem.path")
  end

  def gem_homes
    return gem_layout.drop(3) unless gem_layout.empty?

    [*ENV["GEM_HOME"], *ENV["GEM_PATH"]&.split(":")].reject(&:empty?)
  end

  # Looks further afield for a feature, and then resolves it as `resolve_feature` does.
  def resolve_installed_feature(feature)
    return unless searched_for?(feature)

    standard_folders
    resolve_feature(feature) || (resolve_feature(feature) if activate_gem_with(script_name(feature)))
  end

  # What the report of a LoadError adds to its message.
  def load_advice(feature)
    extension = "#{feature.delete_suffix('.so')}.so"
    if script_candidates(extension).any? { |path| loadable_file?(path) } || (searched_for?(feature) && gem_with(extension))
      "It is a C extension, and Rutile cannot load those. Use a pure-Ruby alternative."
    elsif !searched_for?(feature)
      nil
    elsif @locked_gems
      lock_advice
    elsif standard_folders.empty?
      "Rutile takes the standard library and gems from an installed Ruby, and could not run #{installed_ruby.inspect}. " \
        "Put `ruby` on PATH, or set RUTILE_RUBY to one."
    else
      "It is not built in, nor in $LOAD_PATH or the libraries and gems of #{installed_ruby.inspect}. " \
        "Install its gem with `gem install`, or add its folder with -I."
    end
  end

  # The core's own matches must not show in the program's `$~`.
  def keeping_last_match
    match = Primitive.last_match
    yield
  ensure
    Primitive.set_last_match(match)
  end
end

class LoadError
  def detailed_message(**) = @advice ? "#{super}\n#{@advice}" : super
end

module Kernel
  private

  # It gives way to RubyGems' own method.
  def gem(...)
    Primitive.require_feature("rubygems")
    Kernel.instance_method(:gem).bind_call(self, ...)
  end
end
