//! TLS on rustls, AES and the keyed hashes. No primitive here waits for a socket: Ruby parks and tries again.

mod certificate;
mod cipher;
mod keyed_hash;
pub mod session;
pub mod settings;
pub mod socket;
mod trust;
mod verifier;

use crate::native::{binary, failure, payload};
use rutile_vm::prelude::*;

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
