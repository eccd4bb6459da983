# Gems that were precompiled for CRuby cannot be loaded. Unlike the setting `force_ruby_platform`, this leaves a lock's
# list of platforms as it is. Borrowed gems are whatever their Ruby installed.
if Primitive.own_library?
  module Bundler::ForcePlatform
    remove_method :default_force_ruby_platform
    def default_force_ruby_platform = true
  end
end
