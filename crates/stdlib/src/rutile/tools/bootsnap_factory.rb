# Each of Bootsnap's caches keeps a C object of MessagePack's in a variable, which a new heap lacks.
module Rutile::BootsnapFactory
  def msgpack_factory
    init! unless super
    super
  end
end
Rutile.private_constant :BootsnapFactory
