//! Running hashes and HMACs.

use crate::native::{failure, payload};
use crate::openssl::lc::hash::{Algorithm, Hasher};
use rutile_core::system::{bytes, list};
use rutile_vm::prelude::*;

const PIECE: usize = 8192;

pub fn define(boot: &mut Boot) {
    // `(algorithm, key = nil)`
    boot.primitive("digest_start", 1..=2, |vm, call| {
        let key = call.args().get(1).map(|&key| bytes(vm, key));
        let hasher = Algorithm::named(bytes(vm, call[0])).and_then(|algorithm| Hasher::new(algorithm, key));
        let hasher = hasher.map_err(|error| failure(vm, "OpenSSL::HMACError", error))?;
        Ok(vm.new_data(ClassId::OBJECT, hasher).into())
    });
    // `[name, length, block_length]`, or nil if there is no such algorithm.
    boot.primitive("digest_facts", 1, |vm, call| {
        let facts = |it: Algorithm| list(vm, [vm.string(&it.name()).value(), it.len().into(), it.block_len().into()]);
        Ok(Algorithm::named(bytes(vm, call[0])).ok().map(facts).into())
    });
    boot.primitive("digest_copy", 1, |vm, call| {
        Ok(vm.new_data(ClassId::OBJECT, payload::<Hasher>(vm, call[0])?.get(vm).clone()).into())
    });
    boot.primitive("digest_update", 2, |vm, call| {
        let (text, hasher) = (vm.to_str(call[1])?, payload::<Hasher>(vm, call[0])?);
        // A long text goes through a small buffer, since the two cannot be borrowed from the heap at once.
        let mut piece = smallvec::SmallVec::<[u8; PIECE]>::new();
        for start in (0..text.bytes(vm).len()).step_by(PIECE) {
            let rest = &text.bytes(vm)[start..];
            piece.clear();
            piece.extend_from_slice(&rest[..rest.len().min(PIECE)]);
            hasher.get_mut(vm).update(&piece);
        }
        Ok(Value::NIL)
    });
    boot.primitive("digest_finish", 1, |vm, call| {
        let sum = payload::<Hasher>(vm, call[0])?.get_mut(vm).finish();
        Ok(vm.string_from_vec(sum, Encoding::BINARY).into())
    });
}
