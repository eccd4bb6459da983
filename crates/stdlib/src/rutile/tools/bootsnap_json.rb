require "rutile/tools/bootsnap_factory"
Bootsnap::CompileCache::JSON.singleton_class.prepend(Rutile.const_get(:BootsnapFactory))
