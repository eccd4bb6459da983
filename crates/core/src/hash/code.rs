//! `Hash#hash`, and the primitive that core Ruby hashes its own containers with.

use crate::support::hash_codes::{code_value, mix, parts_code, structural_code};
use rutile_vm::prelude::*;

pub(super) fn define(boot: &mut Boot) {
    boot.class(ClassId::HASH).method("hash", 0, |vm, call| {
        let entries = call.hash(vm)?.entries(vm);
        let code = structural_code(vm, call.this, |vm| {
            entries.iter().try_fold(entries.len() as u64, |code, &(key, value)| {
                Ok(code.wrapping_add(mix(mix(0, vm.hash_of(key)?), vm.hash_of(value)?)))
            })
        })?;
        Ok(code_value(mix(code, 1)))
    });
    boot.primitive("hash_parts", 2, |vm, call| {
        let parts = vm.to_ary(call[1])?.to_vec(vm);
        parts_code(vm, call[0], u64::MAX, &parts)
    });
}
