//! Deriving keys, and comparing secrets.

use super::lc::hash::{self, Algorithm};
use super::{binary, lc, settle};
use rutile_core::system::{bytes, int, unsigned};
use rutile_vm::prelude::*;

const ERROR: &str = "OpenSSL::KDF::KDFError";

/// Each derivation takes the secret, the salt and the length first.
pub fn define(boot: &mut Boot) {
    boot.primitive("kdf_pbkdf2", 5, |vm, call| {
        let (hash, rounds) = (Algorithm::named(bytes(vm, call[3])), int(call[4]) as u32);
        derive_slowly(vm, call, move |password, salt, len| hash?.pbkdf2(password, salt, rounds, len))
    });
    boot.primitive("kdf_scrypt", 6, |vm, call| {
        let [cost, block_size, lanes] = [call[3], call[4], call[5]].map(|number| unsigned(vm, number));
        let memory = cost.saturating_add(lanes).saturating_mul(block_size).saturating_mul(128);
        if vm.check_size(memory as usize).is_err() {
            return settle(vm, ERROR, Err("EVP_PBE_scrypt: memory limit exceeded".into()));
        }
        derive_slowly(vm, call, move |password, salt, len| {
            hash::scrypt(password, salt, [cost, block_size, lanes], len)
                .map_err(|it| lc::Error(format!("EVP_PBE_scrypt: {it}")))
        })
    });
    boot.primitive("kdf_hkdf", 5, |vm, call| {
        let ([secret, salt, info], len) = ([call[0], call[1], call[4]].map(|it| bytes(vm, it)), int(call[2]) as usize);
        vm.check_size(len)?;
        let key = Algorithm::named(bytes(vm, call[3])).and_then(|hash| hash.hkdf(secret, salt, info, len));
        settle(vm, ERROR, key).map(|key| binary(vm, &key))
    });
    boot.primitive("secrets_equal?", 2, |vm, call| Ok(hash::are_equal(bytes(vm, call[0]), bytes(vm, call[1])).into()));
}

/// These are slow on purpose, so they run in the pool.
fn derive_slowly(
    vm: &mut Vm,
    call: &Call,
    derive: impl FnOnce(&[u8], &[u8], usize) -> lc::Outcome<Vec<u8>> + Send + 'static,
) -> Result {
    let ([password, salt], len) = ([call[0], call[1]].map(|text| bytes(vm, text).to_vec()), int(call[2]) as usize);
    vm.check_size(len)?;
    vm.offload(move || derive(&password, &salt, len), |vm, key| settle(vm, ERROR, key).map(|key| binary(vm, &key)))
}
