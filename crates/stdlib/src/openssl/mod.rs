//! TLS on rustls, AES and the keyed hashes. No primitive here waits for a socket: Ruby parks and tries again.

mod certificate;
mod cipher;
mod keyed_hash;
pub mod session;
pub mod settings;
pub mod socket;
mod trust;
mod verifier;

use rutile_vm::prelude::*;
use std::fmt::Display;

pub fn define(boot: &mut Boot) {
    certificate::define(boot);
    cipher::define(boot);
    keyed_hash::define(boot);
    session::define(boot);
    settings::define(boot);
    trust::define(boot);
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but the provider that has one needs cmake")]
fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// An error of a class that a library has defined in Ruby.
pub fn failure(vm: &mut Vm, class: &str, message: impl Display) -> Unwind {
    vm.class_at(class).map_or_else(|unwind| unwind, |class| vm.error(class, message.to_string()))
}

pub fn payload<T: Payload>(vm: &Vm, value: Value) -> Result<Data<T>> {
    value.as_data().ok_or_else(|| vm.type_error("uninitialized object"))
}

pub fn binary(vm: &Vm, bytes: &[u8]) -> Value {
    vm.new_string(bytes, Encoding::BINARY).into()
}
