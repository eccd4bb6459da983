# RubyGems loads this file to learn what is particular to an engine.
module Gem
  class << self
    remove_method :default_exec_format, :extension_api_version

    def default_exec_format = "%s"

    if Primitive.own_library?
      remove_method :user_dir, :platforms

      # An extension that was built for CRuby cannot be loaded, so none is looked for in its folders or downloaded.
      def extension_api_version = "#{ruby_api_version}-rutile"
      def user_dir = Primitive.user_gem_folder
      def platforms = @platforms ||= [Platform::RUBY]
    else
      remove_method :default_dir, :default_specifications_dir, :default_path

      def default_dir = Primitive.lent_gem_layout[0]
      def extension_api_version = Primitive.lent_gem_layout[1]
      def default_specifications_dir = Primitive.lent_gem_layout[2]
      def default_path = Primitive.lent_gem_layout.drop(3)
    end
  end
end

class << Primitive
  def lent_gem_layout
    @lent_gem_layout ||= ask_lending_ruby("Gem.default_dir, Gem.extension_api_version, Gem.default_specifications_dir, Gem.path")
  end

  # They list no files, so that only a lock or a dependency brings in another release.
  def builtin_specifications(pattern)
    releases = builtin_gems.flat_map { |name, versions| [name].product(versions) }
    releases.select { |release| File.fnmatch?(pattern, "#{release.join('-')}.gemspec") }.map do |name, version|
      Gem::Specification.new(name, version) do |specification|
        specification.summary = "Built into Rutile"
        specification.authors = ["The Rutile project"]
        specification.loaded_from = "#{Gem.default_specifications_dir}/#{name}-#{version}.gemspec"
      end
    end
  end
end

module Rutile
  # Shows the built-in libraries to RubyGems as default gems.
  module BuiltinGems
    def default_stubs(pattern = "*.gemspec")
      builtin = Primitive.builtin_gems
      super.reject { |stub| builtin.key?(stub.name) } + Primitive.builtin_specifications(pattern)
    end
  end
  Gem::Specification.singleton_class.prepend(BuiltinGems)
  private_constant :BuiltinGems
end

Kernel.remove_method(:gem) if Kernel.private_method_defined?(:gem, false)
