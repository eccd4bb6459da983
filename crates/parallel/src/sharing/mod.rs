//! `Rutile.share`, and the other ways in which a value is frozen all the way down.

pub mod parts;

use rutile_vm::NotPlain;
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::RUTILE)
        .singleton_method("share", 1, |vm, call| {
            vm.share(call[0])?.map_err(|NotPlain(what)| vm.type_error(format!("{what} cannot be shared")))
        })
        .singleton_method("shared?", 1, |vm, call| Ok((!call[0].is_heap() || vm.is_shared_on_request(call[0])).into()));
}
