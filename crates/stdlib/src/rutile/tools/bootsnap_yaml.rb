require "rutile/tools/bootsnap_factory"
Bootsnap::CompileCache::YAML.singleton_class.prepend(Rutile.const_get(:BootsnapFactory))
