module Rutile
  # A command in the installation runs the `ruby` beside it, wherever that is moved. Any other names it in full.
  module CommandPrologue
    def bash_prolog_script
      return "" unless File.identical?(bin_dir, RbConfig::CONFIG["bindir"]) && File.exist?("#{bin_dir}/ruby")

      <<~'SHELL'
        #!/bin/sh
        command=$0
        if [ -L "$command" ]; then command=$(readlink -f "$command"); fi
        exec "${command%/*}/ruby" -x "$0" "$@"
      SHELL
    end
  end
  Gem::Installer.prepend(CommandPrologue)
  private_constant :CommandPrologue
end
