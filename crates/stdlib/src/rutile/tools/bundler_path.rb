module Rutile
  # Bundler points its children at this installation's libraries, so their `ruby` must be this one.
  module BundlerPath
    private

    def set_path
      folders = ENV.fetch("PATH", "").split(":")
      found = folders.map { |folder| "#{folder}/ruby" }.find { |path| File.executable?(path) }
      if File.basename(RbConfig.ruby) == "ruby" && !(found && File.identical?(found, RbConfig.ruby))
        set_env("PATH", [RbConfig::CONFIG["bindir"], *folders].join(":"))
      end
      super
    end
  end
  Bundler::SharedHelpers.singleton_class.prepend(BundlerPath)
  private_constant :BundlerPath
end
