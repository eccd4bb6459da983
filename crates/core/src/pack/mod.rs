//! `Array#pack` and `String#unpack`.

mod packing;
mod pointers;
mod template;
mod transfer;
mod unpacking;

use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    boot.class(ClassId::ARRAY).keyword_method("pack", 1, &["buffer"], packing::pack);
    boot.class(ClassId::STRING).keyword_method("unpack", 1, &["offset"], unpacking::unpack).keyword_method(
        "unpack1",
        1,
        &["offset"],
        unpacking::unpack_first,
    );
}
