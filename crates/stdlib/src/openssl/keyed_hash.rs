//! HMAC, PBKDF2, and comparing secrets.

use super::{binary, payload};
use hmac::{KeyInit, Mac, SimpleHmac};
use rutile_core::system::{bytes, int};
use rutile_vm::prelude::*;
use subtle::ConstantTimeEq;

trait Running: Send + Sync {
    fn absorb(&mut self, text: &[u8]);
    fn sum(&self) -> Vec<u8>;
    fn copy(&self) -> Authenticator;
}

impl<T: Mac + Clone + Send + Sync + 'static> Running for T {
    fn absorb(&mut self, text: &[u8]) {
        self.update(text);
    }

    fn sum(&self) -> Vec<u8> {
        self.clone().finalize().into_bytes().to_vec()
    }

    fn copy(&self) -> Authenticator {
        Authenticator(Box::new(self.clone()))
    }
}

#[derive(Trace)]
#[trace(skip)]
struct Authenticator(Box<dyn Running>);

impl Clone for Authenticator {
    fn clone(&self) -> Self {
        self.0.copy()
    }
}

impl Payload for Authenticator {
    fn portable(&self) -> Option<Box<dyn Portable>> {
        Some(Box::new(self.clone()))
    }
}

/// Runs `$work` with `$mac` as the HMAC type of the algorithm that the `digest` library calls `$name`.
macro_rules! with_hmac {
    ($name:expr, $mac:ident => $work:expr) => {
        with_hmac!($name, $mac, $work, b"MD5" md5::Md5, b"RMD160" ripemd::Ripemd160, b"SHA1" sha1::Sha1,
            b"SHA224" sha2::Sha224, b"SHA256" sha2::Sha256, b"SHA384" sha2::Sha384, b"SHA512" sha2::Sha512)
    };
    ($name:expr, $mac:ident, $work:expr, $($known:literal $hash:ty),*) => {
        match $name {
            $($known => {
                type $mac = SimpleHmac<$hash>;
                $work.ok()
            })*
            _ => None,
        }
    };
}

pub fn define(boot: &mut Boot) {
    boot.primitive("hmac_start", 2, |vm, call| {
        let key = bytes(vm, call[1]);
        let started = with_hmac!(bytes(vm, call[0]), Hmac => Hmac::new_from_slice(key).map(|mac| mac.copy()));
        Ok(vm.new_data(ClassId::INTERNAL, started.ok_or_else(|| unknown_algorithm(vm))?).into())
    });
    // Gives a new state, so that copies of an HMAC share nothing that changes.
    boot.primitive("hmac_update", 2, |vm, call| {
        let mut updated = payload::<Authenticator>(vm, call[0])?.get(vm).clone();
        updated.0.absorb(bytes(vm, call[1]));
        Ok(vm.new_data(ClassId::INTERNAL, updated).into())
    });
    boot.primitive("hmac_sum", 1, |vm, call| Ok(binary(vm, &payload::<Authenticator>(vm, call[0])?.get(vm).0.sum())));
    boot.primitive("pbkdf2", 5, derive_key);
    boot.primitive("secrets_equal?", 2, |vm, call| Ok(bool::from(bytes(vm, call[0]).ct_eq(bytes(vm, call[1]))).into()));
}

fn unknown_algorithm(vm: &Vm) -> Unwind {
    vm.argument_error("unknown digest algorithm")
}

/// `(algorithm, password, salt, iterations, length)`. It is slow on purpose, so it runs in the pool.
fn derive_key(vm: &mut Vm, call: &Call) -> Result {
    let [algorithm, password, salt] = [call[0], call[1], call[2]].map(|text| bytes(vm, text).to_vec());
    let (iterations, length) = (int(call[3]) as u32, int(call[4]) as usize);
    vm.check_size(length)?;
    let derive = move || {
        let mut key = vec![0; length];
        with_hmac!(&algorithm[..], Hmac => pbkdf2::pbkdf2::<Hmac>(&password, &salt, iterations, &mut key)).map(|()| key)
    };
    vm.offload(derive, |vm, key| Ok(binary(vm, &key.ok_or_else(|| unknown_algorithm(vm))?)))
}
