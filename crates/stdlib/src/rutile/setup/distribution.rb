require "digest"
require "rutile/setup/pin"

module Rutile
  # An installed CRuby, as the source of the standard library.
  class Distribution
    BUILD_PRODUCTS = ["*.{so,o,mk,log,time}", "Makefile"].freeze

    # Takes its executable. Gives nil if that is not a Ruby.
    def self.of(ruby)
      question = "print [RUBY_VERSION, *RbConfig::CONFIG.values_at('rubylibdir', 'rubyarchdir', 'rubylibprefix')].join(0.chr)"
      fields = Primitive.run_installed_ruby(ruby, ["--disable-gems", "-rrbconfig", "-e", question])&.split("\0")
      new(*fields) if fields&.size == 4
    end

    attr_reader :version

    def initialize(version, library, compiled, root)
      @version = version
      @library = library
      @compiled = "#{compiled}/"
      @gems = "#{root}/gems/#{Primitive.library_version}"
    end

    # What to take: each file's path here, by its path in Rutile's library folder.
    def files = @files ||= { **standard_files, **gem_files, **by_name(Pin::LICENCES, "licenses") }

    def checksum
      loadable = files.keys.grep(%r{\A(?:[\d.]+|gems/[^/]+/gems/[^/]+/lib)/.*\.rb\z}).sort
      Digest::SHA256.hexdigest(loadable.map { |name| "#{Digest::SHA256.file(files[name])}  #{name}\n" }.join)
    end

    private

    def standard_files
      taken = list(@library, "**/*").reject { |name, path| path.start_with?(@compiled) || name.start_with?("rubygems/defaults/") }
      taken.merge(by_name(Pin::BIGDECIMAL_EXTRAS, "bigdecimal")).transform_keys { |name| "#{Primitive.library_version}/#{name}" }
    end

    def gem_files
      bundled = "{#{Pin::BUNDLED_GEMS.join(',')}}"
      taken = list(@gems, "gems/{#{bundled},#{Pin::COMMAND_GEMS.join(',')}}/**/*", "specifications/#{bundled}.gemspec",
                   "specifications/default/*.gemspec", "plugins/rdoc_plugin.rb")
      # `gem pristine` builds an extension from its package.
      taken.update(list(@gems, *taken.keys.grep(%r{/ext/.*extconf\.rb\z}).map { |name| "cache/#{name.split('/')[1]}.gem" }))
      builtin = Primitive.builtin_releases.keys.map { |name| "specifications/default/#{name.tr('/', '-')}-[0-9]*" }
      taken.reject! { |name, _| builtin.any? { |pattern| File.fnmatch?(pattern, name) } }
      taken.transform_keys { |name| "gems/#{Primitive.library_version}/#{name}" }
    end

    def by_name(pattern, folder) = list("#{@gems}/gems", pattern).transform_keys { |name| "#{folder}/#{File.basename(name)}" }

    def list(base, *patterns)
      names = Dir.glob(patterns, base:).reject do |name|
        BUILD_PRODUCTS.any? { |pattern| File.fnmatch?(pattern, File.basename(name), File::FNM_EXTGLOB) }
      end
      names.to_h { |name| [name, "#{base}/#{name}"] }.select { |_, path| File.file?(path) }
    end
  end
  private_constant :Distribution
end
