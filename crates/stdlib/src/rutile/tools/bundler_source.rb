module Rutile
  # Bundler would download and build a release that is built in, though the built-in one would still be used.
  module BundlerSource
    def download(spec, ...) = builtin?(spec) || super

    def install(spec, ...)
      return super unless builtin?(spec)

      print_using_message("Using #{version_message(spec)}")
      nil
    end

    private

    def builtin?(spec) = Primitive.builtin_gems[spec.name]&.include?(spec.version.to_s)
  end
  Bundler::Source::Rubygems.prepend(BundlerSource)
  private_constant :BundlerSource
end
