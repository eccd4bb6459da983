//! TLS on rustls, and all other cryptography on AWS-LC. No primitive here waits for a socket: Ruby parks and tries again.

mod cipher;
mod host;
mod kdf;
mod key;
pub mod lc;
mod line;
mod number;
pub mod session;
pub mod settings;
pub mod socket;
mod verifier;
mod x509;

use crate::native::{binary, failure, payload};
use rutile_core::system::{bytes, items};
use rutile_vm::prelude::*;

pub fn define(boot: &mut Boot) {
    cipher::define(boot);
    kdf::define(boot);
    key::define(boot);
    number::define(boot);
    session::define(boot);
    settings::define(boot);
    x509::define(boot);
    boot.primitive("crypto_version", 0, |vm, _| Ok(vm.string(&lc::version()).into()));
}

/// Raises a failure as an error of that class.
fn settle<T>(vm: &mut Vm, class: &str, outcome: lc::Outcome<T>) -> Result<T> {
    outcome.map_err(|error| failure(vm, class, error))
}

fn optional_bytes(vm: &Vm, value: Value) -> Option<&[u8]> {
    value.as_string().map(|string| string.bytes(vm))
}

fn byte_strings(vm: &Vm, list: Value) -> Vec<Vec<u8>> {
    items(vm, list).into_iter().map(|item| bytes(vm, item).to_vec()).collect()
}

/// A payload that crosses heaps as a clone.
macro_rules! portable {
    ($($type:ty),*) => {$(
        impl Payload for $type {
            fn portable(&self) -> Option<Box<dyn Portable>> {
                Some(Box::new(self.clone()))
            }
        }
    )*};
}

portable!(lc::cipher::Cipher, lc::hash::Hasher, lc::key::Key, lc::path::Trust, settings::Identity);
