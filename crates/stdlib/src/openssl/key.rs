//! The primitives of `OpenSSL::PKey`. Options are a flat Array of names and values, and a hash is its name or nil.

use super::lc::hash::Algorithm;
use super::lc::key::{Key, Operation};
use super::{binary, byte_strings, lc, optional_bytes, payload, settle};
use rutile_core::system::{Reply, bytes};
use rutile_vm::prelude::*;

const ERROR: &str = "OpenSSL::PKey::PKeyError";

pub fn define(boot: &mut Boot) {
    // These three give nil for what they cannot read, since the caller tries one form after another.
    boot.primitive("key_read_private", 1, |vm, call| Ok(wrap(vm, Key::read_private(bytes(vm, call[0])).ok())));
    boot.primitive("key_read_public", 1, |vm, call| Ok(wrap(vm, Key::read_public(bytes(vm, call[0])).ok())));
    boot.primitive("key_read_encrypted", 2, |vm, call| {
        let (der, password) = (bytes(vm, call[0]).to_vec(), bytes(vm, call[1]).to_vec());
        vm.offload(move || Key::read_encrypted(&der, &password).ok(), |vm, key| Ok(wrap(vm, key)))
    });
    boot.primitive("key_from_raw", 3, |vm, call| {
        let key = Key::from_raw(bytes(vm, call[0]), bytes(vm, call[1]), call[2].is_truthy());
        settle(vm, ERROR, key).map(|key| wrap(vm, Some(key)))
    });
    boot.primitive("key_generate", 2, |vm, call| {
        let (kind, options) = (bytes(vm, call[0]).to_vec(), options(vm, call[1]));
        vm.offload(
            move || Key::generate(&kind, &options),
            |vm, key| settle(vm, ERROR, key).map(|key| wrap(vm, Some(key))),
        )
    });
    boot.primitive("key_kind", 1, |vm, call| run(vm, call, |vm, key| Ok(vm.string(&key.kind()).value())));
    boot.primitive("key_private?", 1, |vm, call| run(vm, call, |_, key| Ok(Value::from(key.is_private))));
    boot.primitive("key_public_der", 1, |vm, call| run(vm, call, |_, key| key.public_der()));
    boot.primitive("key_traditional_der", 1, |vm, call| run(vm, call, |_, key| key.traditional_der()));
    // `(key, cipher_or_nil, password)`
    boot.primitive("key_private_der", 3, |vm, call| {
        run(vm, call, |vm, key| key.private_der(optional_bytes(vm, call[1]).map(|cipher| (cipher, bytes(vm, call[2])))))
    });
    boot.primitive("key_raw", 2, |vm, call| run(vm, call, |_, key| key.raw(call[1].is_truthy())));
    boot.primitive("key_describe", 1, |vm, call| run(vm, call, |_, key| key.describe()));
    boot.primitive("key_derive", 2, |vm, call| {
        let peer = payload::<Key>(vm, call[1])?;
        run(vm, call, |vm, key| key.derive(peer.get(vm)))
    });
    boot.primitive("key_operate", 6, operate);
}

pub fn wrap(vm: &Vm, key: Option<Key>) -> Value {
    key.map(|key| vm.new_data(ClassId::OBJECT, key)).into()
}

fn options(vm: &Vm, flat: Value) -> Vec<(Vec<u8>, Vec<u8>)> {
    byte_strings(vm, flat).chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect()
}

fn run<T: Reply>(vm: &mut Vm, call: &Call, work: impl FnOnce(&Vm, &Key) -> lc::Outcome<T>) -> Result {
    let outcome = work(vm, payload::<Key>(vm, call[0])?.get(vm)).map(|result| result.into_value(vm));
    settle(vm, ERROR, outcome)
}

/// `(key, operation, hash, input, signature_or_nil, options)`
fn operate(vm: &mut Vm, call: &Call) -> Result {
    let operation = vm.to_sym(call[1])?.to_string();
    run(vm, call, |vm, key| {
        let hash = optional_bytes(vm, call[2]).map(Algorithm::named).transpose()?;
        let (input, signature, options) = (bytes(vm, call[3]), bytes(vm, call[4]), &options(vm, call[5]));
        let output = match &operation[..] {
            "verify" => return key.verify(hash, input, signature, options).map(Value::from),
            "verify_raw" => return key.verify_hash(hash, input, signature, options).map(Value::from),
            "sign" => key.sign(hash, input, options),
            "sign_raw" => key.apply(Operation::Sign, hash, input, options),
            "verify_recover" => key.apply(Operation::Recover, hash, input, options),
            "encrypt" => key.apply(Operation::Encrypt, hash, input, options),
            _ => key.apply(Operation::Decrypt, hash, input, options),
        };
        output.map(|output| binary(vm, &output))
    })
}
