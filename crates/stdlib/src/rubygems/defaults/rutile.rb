# RubyGems loads this file to learn where an engine keeps its gems: those of the installed Ruby.
module Gem
  class << self
    remove_method :default_dir, :default_path, :extension_api_version

    def default_dir = Primitive.gem_layout[1]
    def default_path = Primitive.gem_homes
    def extension_api_version = Primitive.gem_layout[2]
  end
end

Kernel.remove_method(:gem)
