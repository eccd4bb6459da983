module Rutile
  # Bundler downloads and builds a default gem when it can. A built-in one would still be the one used.
  module BundlerSource
    def install(spec, *)
      return super unless spec.default_gem? && Primitive.builtin_gems[spec.name]&.include?(spec.version.to_s)

      print_using_message("Using #{version_message(spec)}")
      nil
    end
  end
  Bundler::Source::Rubygems.prepend(BundlerSource)
  private_constant :BundlerSource
end
