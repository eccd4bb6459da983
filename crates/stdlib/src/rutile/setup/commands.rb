# The second half of `rutile --setup`, which runs on the library that the first has installed.
require "fileutils"
require "rubygems/installer"
require "rutile/setup/pin"

module Rutile
  bindir = RbConfig::CONFIG["bindir"]
  Gem::Specification.each_spec([Gem.default_specifications_dir, "#{Gem.default_dir}/specifications"]) do |specification|
    next unless (Pin::BUNDLED_GEMS + Pin::COMMAND_GEMS).include?(specification.full_name)

    installer = Gem::Installer.for_spec(specification, bin_dir: bindir, install_dir: Gem.default_dir, wrappers: true)
    missing = specification.executables.reject { |name| File.exist?("#{bindir}/#{name}") }
    missing.each { |name| installer.generate_bin_script(name, bindir) }
    next unless specification.missing_extensions?

    # Otherwise RubyGems ignores the whole gem, though racc and debug can do without their C parts.
    FileUtils.mkdir_p(specification.extension_dir)
    FileUtils.touch(specification.gem_build_complete_path)
  end

  prologue = Gem::Installer.for_spec(Gem::Specification.new, bin_dir: bindir).__send__(:bash_prolog_script)
  File.write("#{bindir}/gem", <<~RUBY, perm: 0o777) unless File.exist?("#{bindir}/gem")
    #{prologue}#!ruby
    require "rubygems/gem_runner"
    Gem::GemRunner.new.run(ARGV.dup)
  RUBY

  # The headers' name changes whenever a built extension might not load. debug's C part is built in.
  unbuilt = Pin::BUNDLED_GEMS.map { |name| Gem::Specification.load("#{Gem.default_dir}/specifications/#{name}.gemspec") }
  stamp = ->(specification) { "#{specification.extension_dir}/#{Primitive.c_header_digest}" }
  unbuilt.select! { |specification| specification.extensions.any? && specification.name != "debug" && !File.exist?(stamp[specification]) }
  builds = unbuilt.map do |specification|
    command = [RbConfig.ruby, "#{bindir}/gem", "pristine", specification.name, "--version", specification.version.to_s, "--install-dir", Gem.default_dir]
    Thread.new { system(*command, %i[out err] => File::NULL) }
  end
  unbuilt.zip(builds) do |specification, build|
    has_built = build.value
    FileUtils.mkdir_p(specification.extension_dir)
    FileUtils.touch([specification.gem_build_complete_path, *(stamp[specification] if has_built)])
    warn "rutile: the C part of #{specification.name} could not be built. `gem pristine #{specification.name}` says why." unless has_built
  end
end
