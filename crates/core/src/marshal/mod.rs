//! Marshal, in CRuby's format 4.8.

mod dump;
mod input;
mod load;

use rutile_vm::prelude::*;

const VERSION: [u8; 2] = [4, 8];

pub fn define(boot: &mut Boot) {
    boot.primitive("marshal_dump", 2, dump::dump);
    boot.primitive("marshal_load", 3, load::load);
}

/// Whether programs can see an instance variable.
fn is_visible(name: Sym) -> bool {
    name.bytes().starts_with(b"@")
}

fn is_encoding_field(name: Sym) -> bool {
    name == sym!("E") || name == sym!("encoding")
}

/// Whether the object's state is hidden, and so goes through `marshal_fields` and `marshal_restore`.
fn has_hidden_fields(vm: &Vm, object: Value) -> bool {
    [ClassId::EXCEPTION, ClassId::RANGE, ClassId::SET].into_iter().any(|class| vm.classes.is_a(object, class))
}

fn is_struct(vm: &Vm, object: Value) -> bool {
    vm.classes.is_a(object, ClassId::STRUCT) || vm.classes.is_a(object, ClassId::DATA)
}
